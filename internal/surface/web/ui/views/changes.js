// Lists of what changed in a workflow, and of what is wrong with it.
import { h } from "../lib/dom.js";
import { sentence } from "../lib/format.js";
import { icon } from "../lib/icons.js";
import { asText } from "../lib/json.js";

/** @typedef {(node: string) => void} Reveal shows a node where it is drawn */

/**
 * @param {string} name
 * @param {string} id
 * @param {Reveal} [reveal]
 */
function nodeName(name, id, reveal) {
  const label = `${name} #${id}`;
  return reveal ? h("button.node", { type: "button", title: "Show this node", onclick: () => reveal(id) }, label) : h("strong", null, label);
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

/**
 * @param {Go<"edit.Change">[]} changes
 * @param {Reveal} [reveal]
 */
export function changeList(changes, reveal) {
  return h("ul.list.changes", null, changes.map(({ kind, node, class: type, input, before, after, reason }) => {
    const what = kind === "add" ? ["added", Object.entries(after ?? {}).map(([name, value]) => h("small", null, `${name}: ${valueText(value)}`))]
      : kind === "remove" ? "removed"
        : [input && `${input} `, h("del", null, valueText(before)), " → ", h("ins", null, valueText(after))];
    return h(`li.mark.${kind === "add" ? "good" : kind === "remove" ? "bad" : "info"}`, null,
      icon(kind === "add" ? "plus" : kind === "remove" ? "trash" : "edit"),
      h("div.grow", null, nodeName(type, node, kind === "add" ? undefined : reveal), h("div", null, what), reason && h("small", null, sentence(reason))));
  }));
}

/**
 * @param {Go<"check.Problem">[]} problems
 * @param {Reveal} [reveal]
 */
export function problemList(problems, reveal) {
  return h("ul.list", null, problems.map(({ severity, node, message, fix }) => h(`li.mark.${severity === "error" ? "bad" : severity === "warning" ? "warn" : "info"}`, null,
    icon(severity === "error" || severity === "warning" ? "alert" : "info"),
    h("div.grow", null, node && nodeName("Node", node, reveal), h("div", null, sentence(message)), fix && h("small", null, sentence(fix))))));
}
