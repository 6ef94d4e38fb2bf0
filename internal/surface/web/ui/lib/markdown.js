// Shows the Markdown that replies are written in. Markup in it stays text, and a
// picture becomes a link, so that a reply cannot make the browser fetch anything.
import { h, outside } from "./dom.js";

/** @param {string} text */
export function markdown(text) {
  // Splitting at fences leaves prose at even places and code at odd ones.
  const parts = text.split(/^\s*```.*\n?/m);
  return h("div.prose", null, parts.map((part, i) => (i % 2 ? h("pre", { tabIndex: 0 }, part.trimEnd()) : blocks(part))));
}

/** @param {string} text */
function blocks(text) {
  /** @type {HTMLElement[]} */
  const made = [];
  /** @type {HTMLElement | undefined} the block that the next line may continue */
  let open;
  /** @param {"p" | "ul" | "ol" | "table"} tag */
  const inside = (tag) => {
    if (open?.localName !== tag) made.push((open = h(tag)));
    return open;
  };
  for (const line of text.split("\n").map((raw) => raw.trim())) {
    const [, mark, rest] = line.match(/^(#+|[-*]|\d+[.)])\s+(.*)/) ?? [];
    if (!line) open = undefined;
    else if (mark?.startsWith("#")) made.push((open = h("h4", null, inline(rest))));
    else if (mark) inside(/\d/.test(mark) ? "ol" : "ul").append(h("li", { value: parseInt(mark) || undefined }, inline(rest)));
    else if (/^\|[-:| ]+$/.test(line)) continue;
    else if (line.startsWith("|")) inside("table").append(h("tr", null, line.split("|").slice(1, -1).map((cell) => h("td", null, inline(cell)))));
    else inside("p").append(h("span", null, inline(line)), "\n");
  }
  return made;
}

/**
 * @param {string} text
 * @returns {Child}
 */
function inline(text) {
  return text.split(/(`[^`]+`|\*\*[^*]+\*\*|!?\[[^[\]]+\]\([^()\s]+\)|https?:\/\/[^\s<>)]*[^\s<>).,])/).map((part, i) => {
    if (i % 2 === 0) return part;
    if (part.startsWith("`")) return h("code", null, part.slice(1, -1));
    if (part.startsWith("**")) return h("strong", null, inline(part.slice(2, -2)));
    const [, label = part, target = part] = part.match(/^!?\[(.+)\]\((.+)\)$/) ?? [];
    return outside(target, label);
  });
}
