// The dialogs that cancel runs. Each cancels only what it shows, however long it stays open.
import { get, post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { plural, subject } from "../lib/text.js";
import { stamp } from "../lib/time.js";
import { change } from "./actions.js";
import { dialog } from "./dialog.js";

const labels = { confirm: "Yes, cancel", dismiss: "Go back" };

/** @param {App} app @param {string} job @param {Api.Run[]} runs */
export function cancelRuns(app, job, runs) {
  if (!runs.length) return app.refresh();
  dialog({
    ...labels,
    title: `Cancel ${plural(runs.length, "run")} of ${job}?`,
    content: h("ul.list", {}, runs.map((run) =>
      h("li", {}, h("code", {}, run.run), run.partition && h("span.name", {}, run.partition), h("span.muted", {}, run.started_at ? `Started ${stamp(run.started_at)}` : "Queued")))),
    async submit() {
      let changed = false;
      for (const { run } of runs) changed = (await post("cancel", { run })).changed || changed;
      await app.refresh();
      if (!changed) return { result: `Nothing was cancelled, because ${runs.length === 1 ? "that run has" : "those runs have"} already ended.` };
    },
  });
}

/** @param {App} app @param {Api.JobDetail} detail */
export async function cancelRunning(app, { job, partition, running, runs }) {
  if (runs.length === running) return cancelRuns(app, job, runs);
  // A job's details list only its first runs.
  const pages = await Promise.all(["running", "retrying"].map((status) => get("runs", { job, partition, status, limit: 1000 })));
  return cancelRuns(app, job, pages.flatMap((page) => page.runs));
}

/** @param {App} app @param {Api.Job} selected */
export async function cancelQueued(app, { job, partition }) {
  const [newest] = (await get("runs", { job, partition, status: "queued", limit: 1 })).runs;
  if (!newest) return app.refresh();
  const { queued } = await get("job", { job, partition });
  dialog({
    ...labels,
    title: `Cancel ${plural(queued, "queued run")} of ${subject({ job, partition })}?`,
    content: h("p.muted", {}, "Runs that are requested from now on are not cancelled."),
    submit: () => change(app, "cancel", { job, partition, queued: true, through: newest.run }),
  });
}
