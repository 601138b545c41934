import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { withParams, runLink } from "../lib/route.js";
import { capital, number, plural } from "../lib/text.js";
import { stamp } from "../lib/time.js";
import { action, cancel, change, readOnlyNote, runNow } from "../parts/actions.js";
import { card, empty, facts, heading, note, table, tabs, when } from "../parts/blocks.js";
import { pageButtons } from "../parts/browse.js";
import { dataCard, exact } from "../parts/data.js";
import { durations } from "../parts/durations.js";
import { badge, cause, conditions, icon, took } from "../parts/status.js";
import { origin } from "./jobs.js";

export function job(params, app) {
  const job = params.get("job");
  return {
    title: job ?? "Job",
    async load() {
      const [detail, why, history, started] = await Promise.all([
        get("job", { job }, exact),
        get("why", { job, at: params.get("at") }).catch((error) => ({ summary: error.message })),
        get("runs", { job, status: params.get("status"), before: params.getAll("before").at(-1), limit: 20 }),
        get("runs", { job, started: true, limit: 40 }),
      ]);
      return { detail, why, history, started };
    },
    view: ({ detail, why, history, started }, status) => [
      heading([h("span.name", {}, detail.job), conditions(detail).map(badge), origin(detail)], detail.description, buttons(detail, status, app)),
      readOnlyNote(status),
      h("div.columns", {},
        h("div.stack", {}, explanation(why, params), durations(started.runs), records(history, params)),
        h("div.stack", {}, schedule(detail, status, app), settings(detail), dataCard("Data", detail.data), dataCard("State", detail.state))),
    ],
  };
}

function buttons({ job, inputs, paused, running, queued, ...detail }, status, app) {
  const removed = detail.removed_at && "This job has been removed.";
  const inFile = detail.paused_in_file && "The config has paused: true for this job, so only an edit can resume it.";
  return h("div.buttons", {},
    running > 0 && action("Cancel", status, () => cancel(app, `Cancel ${plural(running, "run")} of ${job}?`, { job })),
    queued > 0 && action("Cancel queued", status, () => cancel(app, `Cancel ${plural(queued, "queued run")} of ${job}?`, { job, queued: true })),
    action(paused ? "Resume" : "Pause", status, () => change(app, paused ? "resume" : "pause", { job }), { disabledReason: removed || inFile }),
    action("Run now", status, () => runNow({ job, inputs, triggers: detail.triggers }), { disabledReason: removed, primary: true }));
}

function explanation(why, params) {
  const at = Date.parse(params.get("at"));
  function onsubmit(event) {
    event.preventDefault();
    const local = new FormData(event.target).get("at");
    location.hash = withParams({ at: local && new Date(local).toISOString() });
  }
  return card("Why",
    h("form.buttons", { onsubmit },
      h("input", { type: "datetime-local", name: "at", max: "9999-01-01T00:00", "aria-label": "A time to ask about" }),
      h("button", { type: "submit" }, "Ask")),
    h("div.body", {},
      h("p.sentence", {}, why.summary),
      (why.run || at > 0) && h("div.links", {},
        why.run && h("a", { href: runLink(why.run.run) }, "See the run"),
        at > 0 && h("a", { href: withParams({ at: null }) }, "Back to now"))));
}

const columns = [
  { head: "Scheduled", width: "9.5rem", cell: (run) => h("a", { href: runLink(run.run) }, stamp(run.scheduled_at ?? run.started_at)) },
  { head: "Outcome", cell: (run) => [badge(run.status), run.attempt > 1 && h("span.tag", {}, `Attempt ${run.attempt}`), note(cause(run))] },
  { head: "Trigger", width: "22%", kind: "wide", cell: (run) => note(run.backfill ? "backfill" : run.trigger) },
  { head: "Took", width: "5.2rem", kind: "end wide", cell: took },
];

function records({ runs, next }, params) {
  const only = params.get("status") ?? "";
  const pages = pageButtons(params, "before", next, "Newer", "Older");
  return card("History",
    tabs("Outcome", ["", "failed", "missed", "skipped"].map((name) => [capital(name || "all"), withParams({ status: name, before: null }), name === only])),
    runs.length ? table(runs, (run) => run.run, columns) : empty("Nothing is recorded."),
    pages && h("footer", {}, h("span", {}), pages));
}

function schedule(detail, status, app) {
  if (!detail.triggers.length) return card("Schedule", null, h("p.body", {}, capital(detail.schedule)));
  return card("Schedule", null, h("ul.rows", {}, detail.triggers.map((each) => {
    const { trigger, paused, held, calendar } = each;
    const resumable = paused || each.stopped;
    const toggle = () => change(app, resumable ? "resume" : "pause", { job: detail.job, trigger });
    const stopped = resumable || detail.paused;
    const trouble = (each.failing || each.orphaned) ? "failing" : each.overdue && "overdue";
    return h("li", { key: trigger },
      icon(trouble || (stopped ? "paused" : held ? "overdue" : "queued")),
      h("div", {},
        capital(each.description),
        h("div.muted.small", {}, h("code", {}, trigger), [calendar && `excludes ${calendar}`, each.added && "added at run time"]
          .filter(Boolean).map((text) => ` · ${text}`)),
        h("div.muted.small", {}, each.stopped ? "Stopped by a run" : stopped ? "Paused" : nextRun(each)),
        each.failing && h("div.small", {}, h("a", { href: runLink(each.last.run) }, "Failing"), each.last.error && `: ${each.last.error}`),
        each.overdue && h("div.small", {}, "Overdue")),
      !detail.paused && !each.orphaned && (resumable || detail.triggers.length > 1) && action(resumable ? "Resume" : "Pause", status, toggle));
  })));
}

function nextRun({ timed, next_at: at, held, held_by: by, orphaned }) {
  if (orphaned) return `Cannot run: ${orphaned}`;
  if (held) return ["Due ", when(at), `, waiting: ${held}`, by && ` (${by})`];
  return timed && (at ? ["Next ", when(at), ` · ${stamp(at)}`] : "Its schedule has ended");
}

const settings = (detail) =>
  card("Details", null, facts({
    "Last success": detail.last_success_at ? when(detail.last_success_at) : "None yet",
    "Success expected": detail.expect_success_within && `within ${detail.expect_success_within}`,
    Queued: detail.queued > 0 && number(detail.queued),
    Plugin: detail.plugin,
    Pool: detail.pool,
    Overlap: detail.overlap,
    Timeout: detail.timeout,
    Attempts: detail.attempts > 1 && detail.attempts,
    Recover: detail.recover && "yes",
    Inputs: detail.inputs?.join(", "),
    Removed: detail.removed_at && when(detail.removed_at),
  }));
