// Builds the DOM from nodes and strings. Nothing here parses markup, so a title,
// a prompt or a model's reply can only ever be text.

/**
 * Makes an element. Classes follow the tag, as in "button.primary". A key of props
 * with a hyphen is an attribute, any other a property.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag | `${Tag}.${string}`} selector
 * @param {(Partial<HTMLElementTagNameMap[Tag]> & {[attribute: `${string}-${string}`]: string}) | null} [props]
 * @param {...Child} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function h(selector, props, ...children) {
  const [tag, ...classes] = selector.split(/[. ]/);
  const element = document.createElement(/** @type {Tag} */ (tag));
  for (const name of classes.filter(Boolean)) element.classList.add(name);
  fill(element, children);
  for (const [key, value] of Object.entries(props ?? {})) {
    if (value === undefined) continue;
    if (key.includes("-")) element.setAttribute(key, String(value));
    else Reflect.set(element, key, value);
  }
  return element;
}

/**
 * Makes an SVG element.
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {...Child} children
 */
export function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  fill(element, children);
  return element;
}

/**
 * Replaces an element's content.
 * @param {Element} element
 * @param {...Child} children
 */
export function fill(element, ...children) {
  element.replaceChildren(...nodes(children));
}

/**
 * @param {Child} child
 * @returns {(Node | string)[]}
 */
export function nodes(child) {
  if (Array.isArray(child)) return child.flatMap(nodes);
  if (child === null || child === undefined || child === false || child === "") return [];
  return [child instanceof Node ? child : String(child)];
}

/**
 * A link to another site, or plain text if the address is not a web one.
 * @param {string | undefined} address
 * @param {Child} content
 */
export function outside(address, content) {
  if (!address || !/^https?:\/\//i.test(address)) return h("span", null, content);
  return h("a", { href: address, target: "_blank", rel: "noopener noreferrer" }, content);
}

/**
 * Calls tick now and again for as long as the element is on the page, resting
 * while the tab is hidden. It ends when tick returns false.
 * @param {Element} element
 * @param {number} milliseconds
 * @param {() => Promise<boolean | void>} tick
 */
export async function whileShown(element, milliseconds, tick) {
  do {
    await new Promise((resolve) => setTimeout(resolve, milliseconds));
  } while (element.isConnected && (document.hidden || (await tick()) !== false));
}

/**
 * Has the browser save a text as a file.
 * @param {string} name
 * @param {string} text
 */
export function download(name, text) {
  const href = URL.createObjectURL(new Blob([text], { type: "application/json" }));
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
