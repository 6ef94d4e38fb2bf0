// JSON in which a seed of 2^64-1 stays exact: an integer that a double cannot hold
// is a BigInt.

/** Whether the browser can do that. One that cannot would round seeds without a word. */
export const exact = "rawJSON" in JSON;

const integer = /^-?\d+$/;

/** @param {string} text */
export function parse(text) {
  return JSON.parse(text, (_key, value, { source }) =>
    typeof value === "number" && !Number.isSafeInteger(value) && integer.test(source) ? BigInt(source) : value,
  );
}

/**
 * @param {unknown} value
 * @param {number} [indent]
 */
export function stringify(value, indent) {
  return JSON.stringify(value, (_key, part) => (typeof part === "bigint" ? JSON.rawJSON(String(part)) : part), indent);
}

/**
 * A value as a person types it: a string without its quotes.
 * @param {unknown} value
 */
export function asText(value) {
  return typeof value === "string" ? value : value == null ? "" : stringify(value);
}
