// The buttons that change something, and their confirmation dialog.
import { post, ApiError } from "../lib/api.js";
import { h, render } from "../lib/dom.js";
import { runLink } from "../lib/route.js";
import { capital } from "../lib/text.js";

const readOnly = "This token is read-only, so it cannot change anything.";

export const readOnlyNote = (status) => status.read_only && h("p.muted.refusal", {}, readOnly);

// action is a button. A disabled one can still be focused, and says why it is disabled when pressed.
export function action(label, status, act, { disabledReason, primary } = {}) {
  const why = status.read_only ? readOnly : disabledReason;
  const onclick = why ? () => showMessage(label, why) : () => Promise.resolve(act()).catch((error) => showMessage(label, explain(error)));
  return h("button", { type: "button", class: primary && "primary", "aria-disabled": why && "true", title: why, onclick }, label);
}

// change makes a change, and shows its effect.
export const change = (app, path, body) => post(path, body).then(app.refresh);

// triggerChoice offers the triggers that have their own data. It offers "None" only if the job also has a trigger without data.
function triggerChoice(triggers, chosen) {
  const labels = triggers.filter((each) => each.has_data).map((each) => each.trigger);
  if (!labels.length) return null;
  if (labels.length < triggers.length) labels.unshift("");
  return h("label", {}, "With the data of the trigger",
    h("select", { name: "trigger" }, labels.map((label) => h("option", { value: label, selected: label === chosen }, label || "None"))));
}

// runNow takes a job's details, and the run to repeat if there is one.
export const runNow = ({ job, inputs: names = [], triggers }, { inputs: values = {}, trigger } = {}) =>
  dialog({
    title: `Run ${job} now?`, confirm: "Run",
    content: [
      triggerChoice(triggers, trigger),
      names.map((name) =>
        h("label", {}, name, h("input", { name: `input ${name}`, value: values[name], autocomplete: "off", spellcheck: "false" }))),
    ],
    async submit(form) {
      const inputs = Object.fromEntries(names.map((name) => [name, form.get(`input ${name}`)]).filter(([, value]) => value));
      location.hash = runLink((await post("trigger", { job, inputs, trigger: form.get("trigger") ?? "" })).run);
    },
  });

export const cancel = (app, title, request) =>
  dialog({ title, confirm: "Yes, cancel", dismiss: "Go back", submit: () => change(app, "cancel", request) });

const showMessage = (title, text) => dialog({ title, content: h("p", {}, text) });

const explain = (error) =>
  error instanceof ApiError ? capital(error.message) : "The scheduler did not answer. It may have made the change, so check before you try again.";

// dialog stays open if submit fails, with the error and what was typed.
function dialog({ title, content, confirm, dismiss = "Close", submit }) {
  const box = document.body.appendChild(document.createElement("dialog"));
  let busy = false;
  async function onsubmit(event) {
    event.preventDefault();
    if (busy) return;
    busy = true;
    try {
      await submit(new FormData(event.target));
      box.close();
    } catch (error) {
      draw(explain(error));
    }
    busy = false;
  }
  const draw = (error) =>
    render(box, h("form", { onsubmit },
      h("h2", { id: "question" }, title),
      content,
      error && h("p.bad", { role: "alert" }, error),
      h("div.buttons", {},
        h("button", { type: "button", onclick: () => box.close() }, dismiss),
        confirm && h("button.primary", { type: "submit" }, confirm))));
  draw();
  box.setAttribute("aria-labelledby", "question");
  box.onclose = () => box.remove();
  box.showModal();
}
