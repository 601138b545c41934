// The buttons that change something.
import { post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { dialog, explain } from "./dialog.js";

const accessLevels = ["read", "trigger", "admin"];

/** @type {Record<string, string>} */
const accessNotes = {
  read: "This token is read-only, so it cannot change anything.",
  trigger: "This token can run jobs, but cannot make other changes.",
};

/** @param {Api.Status} status */
export const accessNote = (status) => accessNotes[status.access] && h("p.muted.refusal", {}, accessNotes[status.access]);

// ignoreRepeatedPresses makes a double click or a held key press a button once. The first press
// may have replaced the button with its opposite, or put a dialog's button under the pointer.
export function ignoreRepeatedPresses() {
  /** @param {Event} event */
  function ignore(event) {
    if (!(event.target instanceof Element) || !event.target.closest("button:not([data-repeatable]), dialog")) return;
    event.preventDefault();
    event.stopPropagation();
  }
  addEventListener("click", (event) => event.detail > 1 && ignore(event), { capture: true });
  addEventListener("keydown", (event) => event.repeat && event.key === "Enter" && ignore(event), { capture: true });
}

/** @type {WeakSet<EventTarget>} The buttons whose action is in progress. */
const busy = new WeakSet();

/**
 * button shows a dialog if its action fails. A disabled one can still be focused, and says why it is disabled when pressed.
 * @param {string} label @param {() => unknown} act @param {{disabledReason?: string | false, primary?: boolean}} options
 */
export function button(label, act, { disabledReason, primary } = {}) {
  /** @param {MouseEvent} event */
  async function onclick({ currentTarget: element }) {
    if (disabledReason) return dialog({ title: label, content: h("p", {}, disabledReason) });
    if (!element || busy.has(element)) return;
    busy.add(element);
    try {
      await act();
    } catch (error) {
      dialog({ title: label, content: h("p", {}, explain(error)) });
    }
    busy.delete(element);
  }
  return h("button", { type: "button", class: primary && "primary", "aria-disabled": Boolean(disabledReason) && "true", title: disabledReason, onclick }, label);
}

/**
 * action is a button that is left out unless the token has the access that it needs.
 * @param {string} label @param {Api.Status} status @param {() => unknown} act
 * @param {{disabledReason?: string | false, primary?: boolean, needs?: "trigger" | "admin"}} options
 */
export const action = (label, status, act, { needs = "admin", ...options } = {}) =>
  accessLevels.indexOf(status.access) >= accessLevels.indexOf(needs) && button(label, act, options);

/**
 * change makes a change, and shows its effect.
 * @param {App} app @param {keyof PostReplies} path @param {object} body
 */
export const change = (app, path, body) => post(path, body).then(app.refresh);
