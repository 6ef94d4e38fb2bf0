// What lies over the page: dialogs and passing messages.
import { h } from "./dom.js";
import { icon } from "./icons.js";

/** @type {HTMLElement} */
let layer = document.body;
const toasts = h("div.toasts", { role: "status", popover: "manual" });

/**
 * Says where overlays go, which must be within reach of the style sheet.
 * @param {HTMLElement} element
 */
export function setLayer(element) {
  layer = element;
  layer.append(toasts);
}

/**
 * Shows a modal dialog. It resolves to the value that its content closes it with,
 * or to undefined if the person dismisses it.
 * @template T
 * @param {string} title
 * @param {(close: (value?: T) => void) => Child} content
 * @param {"" | "wide"} [size]
 * @returns {Promise<T | undefined>}
 */
export function dialog(title, content, size = "") {
  return new Promise((resolve) => {
    /** @param {T} [value] */
    const close = (value) => {
      element.close();
      element.remove();
      resolve(value);
    };
    // The close button comes last, so that the first field gets the focus.
    const element = h(`dialog.${size}`, { ariaLabel: title, onclose: () => close() },
      h("h2", null, title),
      h("div.stack", null, content(close)),
      h("button.quiet.square.dismiss", { type: "button", ariaLabel: "Close", onclick: () => close() }, icon("close")),
    );
    layer.append(element);
    element.showModal();
  });
}

/** Dismisses every dialog. */
export function closeDialogs() {
  for (const open of layer.querySelectorAll("dialog")) open.close();
}

/**
 * Asks a question whose answer is yes or no. The focus starts on no.
 * @param {string} question
 * @param {Child} content
 * @param {string} yes the button's label
 * @param {"primary" | "danger"} [tone]
 */
export async function confirm(question, content, yes, tone = "primary") {
  const answer = await dialog(question, (close) => [
    content,
    h("div.actions", null,
      h("button", { type: "button", autofocus: true, onclick: () => close(false) }, "Cancel"),
      h(`button.${tone}`, { type: "button", onclick: () => close(true) }, yes),
    ),
  ]);
  return answer === true;
}

/**
 * Shows a message for a few seconds.
 * @param {string} text
 */
export function toast(text) {
  const element = h("div.toast", null, icon("check"), text);
  toasts.replaceChildren(element);
  if (toasts.isConnected) for (const shown of [false, true]) toasts.togglePopover(shown); // above any dialog
  setTimeout(() => element.remove(), 4000);
}
