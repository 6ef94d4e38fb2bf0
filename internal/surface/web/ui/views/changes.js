// Lists of what changed in a workflow, and of what is wrong with it.
import { h } from "../lib/dom.js";
import { sentence } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { asText, stringify } from "../lib/json.js";

/**
 * Where the workflow is drawn: ComfyUI's canvas, or the dashboard's picture.
 * @typedef {object} Drawing
 * @property {(node: string) => string | undefined} title undefined if the node is not drawn
 * @property {(node: string) => void} reveal
 */

/**
 * @param {Drawing} drawing
 * @param {string} id
 * @param {string} [type] stands in for the title of a node that is not drawn
 */
export function nodeName(drawing, id, type = "Node") {
  const title = drawing.title(id);
  if (title === undefined) return h("strong", null, `${type} #${id}`);
  return h("button.node", { type: "button", title: "Show this node", onclick: () => drawing.reveal(id) }, `${title} #${id}`);
}

/**
 * An input's value or link, as a prompt holds it.
 * @param {any} value
 */
export function valueText(value) {
  if (value === undefined) return "nothing";
  if (Array.isArray(value)) return `from #${value[0]}${value[1] ? `, output ${value[1] + 1}` : ""}`;
  return asText(value?.__value__ ?? value) || "empty";
}

/** @param {Go<"edit.Change">} change */
function difference({ input, before, after }) {
  const show = valueText(before) === valueText(after) ? stringify : valueText; // as from "false" to false
  return [input && `${input} `, h("del", null, show(before)), " → ", h("ins", null, show(after))];
}

/**
 * @param {Go<"edit.Change">[]} changes
 * @param {Drawing} drawing
 */
export function changeList(changes, drawing) {
  return h("ul.list.changes", null, changes.map((change) => {
    const { kind, node, class: type, after, reason } = change;
    const what = kind === "add" ? ["added", Object.entries(after ?? {}).map(([name, value]) => h("small", null, `${name}: ${valueText(value)}`))]
      : kind === "remove" ? "removed" : difference(change);
    return h(`li.mark.${kind === "add" ? "good" : kind === "remove" ? "bad" : "info"}`, null,
      icon(kind === "add" ? "plus" : kind === "remove" ? "trash" : "edit"),
      h("div.grow", null, nodeName(drawing, node, type), h("div", null, what), reason && h("small", null, sentence(reason))));
  }));
}

/**
 * @param {Go<"check.Problem">[]} problems
 * @param {Drawing} drawing
 */
export function problemList(problems, drawing) {
  return h("ul.list", null, problems.map(({ severity, node, message, fix }) => h(`li.mark.${severity === "error" ? "bad" : "warn"}`, null,
    icon("alert"),
    h("div.grow", null, node && nodeName(drawing, node), h("div", null, sentence(message)), fix && h("small", null, sentence(fix))))));
}
