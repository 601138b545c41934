// A page describes itself with h, and render changes only what differs. That is
// what keeps focus, selection, scroll and typed text through a refresh.
import { visible } from "./text.js";

const svgTags = new Set(["svg", "path"]);
const described = new WeakMap();

// h describes an element. A tag may carry classes, as in "td.wide". The key of
// props tells siblings apart. A child that is a string is always text.
export function h(selector, props, ...children) {
  const [tag, ...classes] = selector.split(".");
  const names = [...classes, props?.class].filter(Boolean).join(" ");
  return { tag, props: { ...props, class: names || null }, children };
}

export function render(parent, children) {
  const focused = document.activeElement;
  patchChildren(parent, [children]);
  // An element that changes places loses the focus.
  if (focused?.isConnected && focused !== document.activeElement) focused.focus({ preventScroll: true });
}

function patchChildren(parent, children) {
  const old = new Map([...parent.childNodes].map((node) => [described.get(node).id, node]));
  const nodes = [];
  // An omitted child still counts as a position, so that its siblings keep their ids.
  for (const [place, child] of children.flat(Infinity).entries()) {
    if (!child && child !== 0) continue;
    const id = `${child.tag} ${child.props?.key === undefined ? place : "=" + child.props.key}`;
    const node = old.get(id) ?? create(child.tag);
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

function create(tag) {
  if (!tag) return document.createTextNode("");
  return svgTags.has(tag) ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
}

function patch(node, before, after) {
  if (before === after) return;
  if (!after.tag) {
    node.data = visible(String(after));
    return;
  }
  for (const name in { ...before?.props, ...after.props }) {
    if (name !== "key" && before?.props[name] !== after.props[name]) setProp(node, name, after.props[name]);
  }
  patchChildren(node, after.children);
}

function setProp(node, name, value) {
  if (name.startsWith("on")) node[name] = value;
  else if (name === "style") node.style.cssText = value ?? ""; // The security policy refuses the attribute.
  else if (name === "value") node.value = value ?? "";
  else if (value === false || value === null || value === undefined) node.removeAttribute(name);
  else node.setAttribute(name, value === true ? "" : visible(String(value)));
}
