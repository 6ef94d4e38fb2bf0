// Draws a flat graph from left to right, in boxes small enough to see it whole.
import { h, svg } from "../lib/dom.js";

/** @typedef {Go<"inspect.Node">} GraphNode */

const box = { width: 168, height: 50, gapX: 48, gapY: 18, margin: 20 };

/**
 * @param {Go<"inspect.Outlined">} graph
 * @param {(node: GraphNode) => void} onChoose
 */
export function picture({ nodes, problems }, onChoose) {
  const places = arrange(nodes);
  const extent = (/** @type {"x" | "y"} */ axis) => [...places.values()].reduce((most, place) => Math.max(most, place[axis]), 0) + box.margin;
  const [width, height] = [extent("x") + box.width, extent("y") + box.height];
  const faults = Map.groupBy(problems, ({ node }) => node);

  const links = nodes.flatMap((node) => {
    const linked = node.inputs.filter(({ from }) => from);
    return linked.map(({ name, from, type }, i) => {
      const [start, end] = [places.get(sourceOf(from)), /** @type {Place} */ (places.get(node.id))];
      const y = end.y + (box.height * (i + 1)) / (linked.length + 1);
      const [x0, y0] = start ? [start.x + box.width, start.y + box.height / 2] : [end.x - box.margin, y];
      const bend = start ? Math.max(30, (end.x - x0) / 2) : 0;
      const wrong = faults.get(node.id)?.some(({ input, severity }) => input === name && severity === "error");
      return svg("path", { class: wrong ? "wrong" : "", "data-type": type ?? "", d: `M${x0} ${y0}C${x0 + bend} ${y0} ${end.x - bend} ${y} ${end.x} ${y}` });
    });
  });

  const buttons = new Map(nodes.map((node) => {
    const found = faults.get(node.id) ?? [];
    const tone = found.some(({ severity }) => severity === "error") ? "bad" : found.some(({ severity }) => severity === "warning") ? "warn" : "";
    const value = node.inputs.map((input) => input.value).find((literal) => typeof literal === "string" && literal !== "");
    return [node.id, h(`button.${tone}.${node.mode}`, { type: "button", title: found.map(({ message }) => message).join("\n"), onclick: () => choose(node) },
      h("span.row.tight", null, h("strong.grow.clip", null, node.title), tone ? h("span.badge", null, found.length) : h("small", null, `#${node.id.split(":").at(-1)}`)),
      h("small.clip", null, typeof value === "string" ? value.slice(0, 80) : node.class))];
  }));

  /** @param {GraphNode} node */
  function choose(node) {
    for (const [id, other] of buttons) other.ariaPressed = String(id === node.id);
    buttons.get(node.id)?.scrollIntoView({ block: "nearest", inline: "nearest" });
    onChoose(node);
  }

  const drawing = svg("svg", { viewBox: `0 0 ${width} ${height}`, role: "group", "aria-label": "The workflow's graph" }, links,
    [...places].map(([id, place]) => svg("foreignObject", { ...place, width: box.width, height: box.height }, buttons.get(id))));
  // It shrinks to fit while its text stays legible, and scrolls after that.
  Object.assign(drawing.style, { maxWidth: `${width}px`, minWidth: `${width * 0.72}px` });
  return { element: h("div.graph", null, drawing), reveal: (/** @type {string} */ id) => nodes.filter((node) => node.id === id).forEach(choose) };
}

/** @param {unknown} link as a prompt holds it */
const sourceOf = (link) => (Array.isArray(link) ? String(link[0]) : "");

/** @typedef {{x: number, y: number}} Place */

/**
 * Puts each node one column before its earliest reader, and each column's nodes in
 * the order in which they are read. A link that closes a cycle is ignored.
 * @param {GraphNode[]} nodes
 * @returns {Map<string, Place>} from left to right
 */
function arrange(nodes) {
  const readers = Map.groupBy(nodes.flatMap((node) => node.inputs.map(({ from }, slot) => ({ node, slot, source: sourceOf(from) }))), ({ source }) => source);
  /** @type {Map<string, number>} columns, counted from the right */
  const depths = new Map();
  /** @type {(id: string) => number} */
  const depthOf = (id) => {
    if (!depths.has(id)) {
      depths.set(id, -1);
      depths.set(id, (readers.get(id) ?? []).reduce((most, { node }) => Math.max(most, depthOf(node.id) + 1), 0));
    }
    return depths.get(id) ?? 0;
  };
  const columns = [...Map.groupBy(nodes, ({ id }) => depthOf(id))].toSorted(([a], [b]) => a - b).map(([, column]) => column);
  const tallest = Math.max(...columns.map((column) => column.length));

  /** @type {Map<string, Place>} */
  const places = new Map();
  /** @param {GraphNode} node */
  const pull = ({ id }) => (readers.get(id) ?? []).reduce((sum, { node, slot }, _, all) => sum + ((places.get(node.id)?.y ?? 0) + slot) / all.length, 0);
  columns.forEach((column, depth) => column.toSorted((a, b) => pull(b) - pull(a)).forEach(({ id }, fromBelow) => places.set(id, {
    x: box.margin + (columns.length - 1 - depth) * (box.width + box.gapX),
    y: box.margin + ((tallest + column.length) / 2 - 1 - fromBelow) * (box.height + box.gapY),
  })));
  return new Map([...places].reverse());
}
