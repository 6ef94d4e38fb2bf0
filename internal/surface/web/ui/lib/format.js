/**
 * "1 node", "3 nodes".
 * @param {number} n
 * @param {string} noun
 */
export function count(n, noun) {
  return `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
}

/** @param {number} size */
export function bytes(size) {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(size, 1)) / 10));
  return `${(size / 1024 ** power).toFixed(power > 1 ? 1 : 0)} ${["B", "KB", "MB", "GB", "TB"][power]}`;
}

/** @param {number} milliseconds */
export function duration(milliseconds) {
  const seconds = milliseconds / 1000;
  if (seconds < 60) return `${seconds.toFixed(seconds < 10 ? 1 : 0)} s`;
  return seconds < 3600 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

/**
 * How long ago a moment was, or its date if that is over a day.
 * @param {string} timestamp ISO 8601; UTC if it has no zone
 */
export function ago(timestamp) {
  const moment = new Date(/(Z|[+-]\d\d:\d\d)$/.test(timestamp) ? timestamp : `${timestamp}Z`);
  const minutes = Math.floor((Date.now() - moment.getTime()) / 60_000);
  if (Number.isNaN(minutes)) return "";
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${minutes} min ago`;
  return minutes < 1440 ? `${Math.floor(minutes / 60)} h ago` : moment.toLocaleDateString(undefined, { dateStyle: "medium" });
}

/**
 * Begins a message with a capital, unless it begins with a name such as vae_name.
 * @param {string} text
 */
export function sentence(text) {
  return text.replace(/^(?!comfysmith)[a-z]+\b(?![./:(-])/, (word) => word[0].toUpperCase() + word.slice(1));
}
