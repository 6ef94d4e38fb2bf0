// Addresses of the dashboard's views.

/**
 * The fragment of a view, such as place("skills", "local", "fox").
 * @param {...string} path
 */
export function place(...path) {
  return `#/${path.map(encodeURIComponent).join("/")}`;
}

/**
 * Shows a view, anew if it is showing already.
 * @param {...string} path
 */
export function go(...path) {
  if (location.hash === place(...path)) dispatchEvent(new HashChangeEvent("hashchange"));
  else location.hash = place(...path);
}
