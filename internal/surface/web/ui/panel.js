// The panel in ComfyUI's sidebar. It lives in a shadow tree, so that its styles and
// ComfyUI's leave each other alone.
import { address, call } from "./lib/api.js";
import { fill, h } from "./lib/dom.js";
import { icon } from "./lib/icons.js";
import { exact } from "./lib/json.js";
import { setLayer } from "./lib/overlay.js";
import { locked, unlockForm } from "./lib/trust.js";
import { button, loaded } from "./lib/widgets.js";
import { Canvas } from "./panel/canvas.js";
import { chat } from "./panel/chat.js";
import { versionList } from "./panel/versions.js";
import { forgeStart } from "./views/forge.js";
import { jobView } from "./views/forge-job.js";
import { modelDialog } from "./views/settings.js";

const jobKey = "comfysmith.job";

/**
 * @param {HTMLElement} host
 * @param {ComfyApp} app
 */
export function mount(host, app) {
  if (!exact) throw new Error("this browser is too old to keep large seeds exact");
  const root = h("div.panel.app");
  const layer = h("div");
  const styles = h("link", { rel: "stylesheet", href: address("ui/style/index.css"), onload: () => (root.hidden = false) });
  root.hidden = true;
  host.attachShadow({ mode: "open" }).append(styles, root);
  setLayer(layer);
  followTheme(root);
  keepKeys(host);
  fill(root, h("section", null, loaded(async (reload) => {
    const needsToken = await call("session", {}).then(() => false, (error) => locked(error) || Promise.reject(error));
    if (needsToken) return unlockForm(reload);
    fill(root, tabs(new Canvas(app)), layer);
  })), layer);
}

/** @param {HTMLElement} root */
function followTheme(root) {
  const apply = () => (root.dataset.theme = document.querySelector("html.dark-theme, body.dark-theme") ? "dark" : "light");
  for (const element of [document.documentElement, document.body]) new MutationObserver(apply).observe(element, { attributeFilter: ["class"] });
  apply();
}

/**
 * ComfyUI cannot see that the focus is in a field of a shadow tree. Left alone, it
 * would paste nodes, delete them or undo the canvas as the person types.
 * @param {HTMLElement} host
 */
function keepKeys(host) {
  for (const type of ["keydown", "keyup", "copy", "paste"]) host.addEventListener(type, (event) => event.stopPropagation());
  Object.assign(host, { type: "textarea" }); // its undo listens before we can, and spares such an element
}

/** @param {Canvas} canvas */
function tabs(canvas) {
  const sections = { Ask: chat(canvas, (wanted) => openForge(undefined, wanted)), Versions: h("section"), Forge: h("section") };
  const names = /** @type {(keyof typeof sections)[]} */ (Object.keys(sections));

  /** @param {keyof typeof sections} shown */
  function show(shown) {
    names.forEach((name, i) => {
      sections[name].hidden = name !== shown;
      buttons[i].ariaCurrent = name === shown ? "page" : null;
    });
    fill(sections.Versions, shown === "Versions" && versionList(canvas));
  }

  /**
   * @param {string} [job] is remembered, so that a reload comes back to it
   * @param {string} [wanted]
   */
  function openForge(job, wanted) {
    sessionStorage.setItem(jobKey, job ?? "");
    const host = { canvas, open: openForge };
    fill(sections.Forge, job ? jobView(job, host) : forgeStart(host, wanted));
    show("Forge");
  }

  const buttons = names.map((name) =>
    h("button", { type: "button", onclick: () => (name === "Forge" && !sections.Forge.firstChild ? openForge() : show(name)) }, name));
  const job = sessionStorage.getItem(jobKey);
  if (job) openForge(job);
  else show("Ask");
  return [
    h("nav.tabs", { ariaLabel: "comfysmith" }, buttons, h("span.grow"),
      button("Model settings", () => void modelDialog(), { kind: "quiet square small", icon: "settings" }),
      h("a.button.quiet.square.small", { href: address("."), target: "_blank", ariaLabel: "Open the dashboard", title: "Open the dashboard" }, icon("open"))),
    Object.values(sections),
  ];
}
