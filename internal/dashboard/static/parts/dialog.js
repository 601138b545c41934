// Modal dialogs that confirm a change, or explain why it failed.
import { ApiError } from "../lib/api.js";
import { formValues, h, render } from "../lib/dom.js";
import { capital } from "../lib/text.js";
import { message } from "./message.js";

/** @param {unknown} error */
export const explain = (error) =>
  error instanceof ApiError ? message(capital(error.message)) : "The scheduler did not answer. It may have made the change.";

/** @param {string} label @param {Props} props @param {string} [hint] */
export const field = (label, props, hint) =>
  h("label", {}, label, h("input", { autocomplete: "off", spellcheck: "false", ...props }), hint && h("span.hint", {}, hint));

/**
 * A Step is what a dialog's main button does. If submit returns another Step, the dialog shows that
 * until a field is changed. Otherwise the dialog closes.
 * @typedef {{confirm?: string, result?: Child, submit?: (values: Record<string, string>) => Promise<Step | void>}} Step
 */

/**
 * dialog stays open if submit fails, with the error and what was typed.
 * @param {Step & {title: string, content?: Child, dismiss?: string, noReply?: string}} options
 * noReply is advice for when the scheduler does not answer.
 */
export function dialog({ title, content, dismiss = "Close", noReply = "Check before you try again.", ...firstStep }) {
  const box = document.body.appendChild(document.createElement("dialog"));
  /** @type {Step} */
  let step = firstStep;
  let busy = false;
  let edits = 0;

  /** @type {Props["onsubmit"]} */
  const onsubmit = async (event) => {
    event.preventDefault();
    if (busy || !step.submit) return;
    busy = true;
    const editsBefore = edits;
    try {
      const next = await step.submit(formValues(event.target));
      if (!next) return box.close();
      // A preview is out of date if a field was changed while it was loading.
      if (edits === editsBefore) step = next;
      draw();
    } catch (error) {
      draw([explain(error), !(error instanceof ApiError) && ` ${noReply}`]);
    } finally {
      busy = false;
    }
  };

  function oninput() {
    edits++;
    step = firstStep;
    draw();
  }

  /** @param {Child} [error] */
  const draw = (error) =>
    render(box, h("form", { onsubmit, oninput },
      h("h2", { id: "question" }, title),
      content,
      step.result && h("div.result", { role: "status" }, step.result),
      error && h("p.bad", { role: "alert" }, error),
      h("div.buttons", {},
        h("button", { type: "button", onclick: () => box.close() }, dismiss),
        step.confirm && h("button.primary", { type: "submit" }, step.confirm))));
  draw();
  box.setAttribute("aria-labelledby", "question");
  box.onclose = () => box.remove();
  box.showModal();
}
