// A page describes itself with h, and render changes only what differs. That is
// what keeps focus, selection, scroll and typed text through a refresh.
import { visible } from "./text.js";

const svgTags = new Set(["svg", "path"]);
/** @type {WeakMap<Node, {id: string, child: VNode | string}>} */
const described = new WeakMap();

/**
 * h describes an element. A tag may carry classes, as in "td.wide". The key of
 * props tells siblings apart. A child that is a string is always text.
 * @param {string} selector @param {Props} props @param {Child[]} children
 * @returns {VNode}
 */
export function h(selector, props, ...children) {
  const [tag, ...classes] = selector.split(".");
  const names = [...classes, props.class].filter(Boolean).join(" ");
  return { tag, props: { ...props, class: names || null }, children };
}

/** @param {string} selector @returns {HTMLElement | null} */
export const find = (selector) => document.querySelector(selector);

/** @param {HTMLFormElement} form */
export const formValues = (form) => Object.fromEntries(Array.from(new FormData(form), ([name, value]) => [name, String(value)]));

/** @param {Element} parent @param {Child} children */
export function render(parent, children) {
  const focused = document.activeElement;
  patchChildren(parent, [children]);
  // An element that changes places loses the focus.
  if (focused instanceof HTMLElement && focused.isConnected && focused !== document.activeElement) focused.focus({ preventScroll: true });
}

/** @param {Child} child @returns {Exclude<Child, Child[]>[]} */
const flatten = (child) => (Array.isArray(child) ? child.flatMap(flatten) : [child]);

/** @param {Element} parent @param {Child[]} children */
function patchChildren(parent, children) {
  const old = new Map([...parent.childNodes].map((node) => [described.get(node)?.id, node]));
  const nodes = [];
  // An omitted child still counts as a position, so that its siblings keep their ids.
  for (const [place, given] of flatten(children).entries()) {
    if (!given && given !== 0) continue;
    const child = typeof given === "object" ? given : String(given);
    const id = typeof child === "string" ? `text ${place}` : `${child.tag} ${child.props.key === undefined ? place : "=" + child.props.key}`;
    const node = old.get(id) ?? create(child);
    old.delete(id);
    patch(node, described.get(node)?.child, child);
    described.set(node, { id, child });
    nodes.push(node);
  }
  for (const node of old.values()) node.remove();
  let next = parent.firstChild;
  for (const node of nodes) {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
  while (next) {
    const spare = next; // Its key was used twice.
    next = next.nextSibling;
    spare.remove();
  }
}

/** @param {VNode | string} child */
function create(child) {
  if (typeof child === "string") return document.createTextNode("");
  return svgTags.has(child.tag) ? document.createElementNS("http://www.w3.org/2000/svg", child.tag) : document.createElement(child.tag);
}

/** @param {Node} node @param {VNode | string | undefined} before @param {VNode | string} after */
function patch(node, before, after) {
  if (before === after) return;
  if (typeof after === "string") {
    node.nodeValue = visible(after);
    return;
  }
  const element = /** @type {HTMLElement} */ (node);
  // The children come first, because a select's value must name one of its options.
  patchChildren(element, after.children);
  const oldProps = typeof before === "object" ? before.props : {};
  for (const name in { ...oldProps, ...after.props }) {
    if (name !== "key" && oldProps[name] !== after.props[name]) setProp(element, name, after.props[name]);
  }
}

/** @param {HTMLElement} element @param {string} name @param {unknown} value */
function setProp(element, name, value) {
  if (name.startsWith("on")) Reflect.set(element, name, value);
  else if (name === "style") element.style.cssText = String(value ?? ""); // The security policy refuses the attribute.
  else if (name === "value") Reflect.set(element, name, value ?? "");
  else if (value === false || value === null || value === undefined) element.removeAttribute(name);
  else element.setAttribute(name, value === true ? "" : visible(String(value)));
}
