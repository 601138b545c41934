// A job's data or state, laid out like YAML, so that a script keeps its lines.
import { h } from "../lib/dom.js";
import { card, empty } from "./blocks.js";

/**
 * exact is a JSON reviver that keeps the digits of a number that a double would change, such as a 64-bit id.
 * @param {string} _ @param {unknown} value @param {{source: string}} [context]
 */
export const exact = (_, value, context) =>
  typeof value === "number" && context && String(value) !== context.source ? context.source : value;

const maxEntries = 500;

/** @param {unknown} value @returns {Child} */
export function tree(value) {
  if (value === null || typeof value !== "object") {
    const text = String(value).replace(/\n$/, "") || '""';
    return h("span.sentence", { class: text.includes("\n") && "multiline" }, text);
  }
  const entries = Object.entries(value);
  const list = Array.isArray(value);
  if (!entries.length) return list ? "[]" : "{}";
  return h("ul", {},
    entries.slice(0, maxEntries).map(([name, inner]) =>
      h("li", { class: list && "item" }, h("span.muted", {}, list ? "- " : `${name}: `), tree(inner))),
    entries.length > maxEntries && h("li.muted", {}, `… and ${entries.length - maxEntries} more`));
}

/** @param {string} title @param {unknown} value */
export const dataCard = (title, value) =>
  card(title, null, Object.keys(value ?? {}).length ? h("div.tree", { tabindex: "0" }, tree(value)) : empty("Empty."));
