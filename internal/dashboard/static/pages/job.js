import { get } from "../lib/api.js";
import { formValues, h } from "../lib/dom.js";
import { link, withParams, runLink } from "../lib/route.js";
import { capital, number } from "../lib/text.js";
import { fromWallClock, knownZone, stamp, wallClock } from "../lib/time.js";
import { accessNote, action, change } from "../parts/actions.js";
import { card, empty, facts, heading, notice, table, tabs, when } from "../parts/blocks.js";
import { pageFooter } from "../parts/browse.js";
import { cancelQueued, cancelRunning } from "../parts/cancel.js";
import { dataCard, exact } from "../parts/data.js";
import { durations } from "../parts/durations.js";
import { pauseFor, terms } from "../parts/maintenance.js";
import { message } from "../parts/message.js";
import { jobRecordColumns } from "../parts/records.js";
import { backfill, runNow } from "../parts/start.js";
import { badge, conditions, icon } from "../parts/status.js";
import { origin } from "./jobs.js";

/** @typedef {Pick<Api.Why, "summary" | "run">} Explanation */

/**
 * @param {URLSearchParams} params @param {App} app
 * @returns {Page<{detail: Api.JobDetail, why: Explanation, history: Api.RunPage, started: Api.RunPage}>}
 */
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
      accessNote(status),
      pauseNotice(detail),
      h("div.columns", {},
        h("div.stack", {}, explanation(why, knownZone(detail.timezone), params), durations(started.runs), records(history, params)),
        h("div.stack", {}, schedule(detail, status, app), settings(detail), dataCard("Data", detail.data), dataCard("State", detail.state))),
    ],
  };
}

/** @param {Api.JobDetail} detail */
function pauseNotice({ paused, paused_until: until, pause_reason: reason }) {
  return paused && (until || reason) && notice("paused", [h("strong", {}, "Paused."), " ", terms(until, reason)]);
}

/** @param {Api.JobDetail} detail @param {Api.Status} status @param {App} app */
function buttons(detail, status, app) {
  const { job } = detail;
  const removed = detail.removed_at && "This job has been removed.";
  const inFile = detail.paused_in_file && "The config has paused: true for this job, so only an edit can resume it.";
  const paused = detail.paused || detail.all_triggers_paused;
  const toggle = () => change(app, paused ? "resume" : "pause", { job, trigger: detail.all_triggers_paused ? "*" : "" });
  return h("div.buttons", {},
    detail.running > 0 && action("Cancel", status, () => cancelRunning(app, detail)),
    detail.queued > 0 && action("Cancel queued", status, () => cancelQueued(app, job)),
    !paused && !removed && action("Pause for…", status, () => pauseFor(app, job)),
    action(paused ? "Resume" : "Pause", status, toggle, { disabledReason: removed || inFile }),
    !removed && detail.triggers.some((each) => each.timed) && action("Backfill", status, () => backfill(detail)),
    !detail.listener && action("Run now", status, () => runNow(detail, status), { disabledReason: removed, primary: true, needs: "trigger" }));
}

/** @param {Explanation} why @param {string} zone @param {URLSearchParams} params */
function explanation(why, zone, params) {
  const at = Date.parse(params.get("at") ?? "");
  /** @type {Props["onsubmit"]} */
  const onsubmit = (event) => {
    event.preventDefault();
    const local = formValues(event.target).at;
    location.hash = withParams({ at: local && fromWallClock(local, zone).toISOString() });
  };
  return card("Why",
    h("form.buttons.ask", { onsubmit },
      h("label.muted", { for: "at" }, `Time in ${zone}`),
      h("input", { type: "datetime-local", id: "at", name: "at", max: "9998-01-01T00:00", value: at ? wallClock(at, zone).slice(0, -":00".length) : "" }),
      h("button", { type: "submit" }, "Ask")),
    h("div.body", {},
      h("p.sentence", {}, message(why.summary)),
      (why.run || at > 0) && h("div.links", {},
        why.run && h("a", { href: runLink(why.run.run) }, "See the run"),
        at > 0 && h("a", { href: withParams({ at: null }) }, "Back to now"))));
}

/** @param {Api.RunPage} page @param {URLSearchParams} params */
function records({ runs, next }, params) {
  const only = params.get("status") ?? "";
  return card("History",
    tabs("Outcome", ["", "failed", "missed", "skipped"].map((name) => [capital(name || "all"), withParams({ status: name, before: null }), name === only])),
    runs.length ? table(runs, (run) => run.run, jobRecordColumns) : empty("Nothing is recorded."),
    pageFooter(params, "before", next));
}

/** @param {Api.JobDetail} detail @param {Api.Status} status @param {App} app */
function schedule(detail, status, app) {
  if (!detail.triggers.length) return card("Schedule", null, h("p.body", {}, capital(detail.schedule)));
  return card("Schedule", null, h("ul.rows", {}, detail.triggers.map((each) => {
    const { trigger, paused, held, calendar, last } = each;
    const resumable = paused || each.stopped;
    const toggle = () => change(app, resumable ? "resume" : "pause", { job: detail.job, trigger });
    const stopped = resumable || detail.paused;
    const trouble = (each.failing || each.orphaned) ? "failing" : each.overdue && "overdue";
    const pauseTerms = !detail.paused && terms(each.paused_until, each.pause_reason);
    return h("li", { key: trigger },
      icon(trouble || (stopped ? "paused" : held ? "overdue" : "queued")),
      h("div", {},
        capital(each.description),
        h("div.muted.small", {}, h("code", {}, trigger), [calendar && `excludes ${calendar}`, each.added && "added at run time"]
          .filter(Boolean).map((text) => ` · ${text}`)),
        h("div.muted.small", {}, each.stopped ? "Stopped by a run" : stopped ? ["Paused", pauseTerms && ` · ${pauseTerms}`] : nextRun(each)),
        each.failing && last && h("div.small", {}, h("a", { href: runLink(last.run) }, "Failing"), last.error && `: ${last.error}`),
        each.overdue && h("div.small", {}, "Overdue")),
      !detail.paused && !each.orphaned && (resumable || detail.triggers.length > 1) && action(resumable ? "Resume" : "Pause", status, toggle));
  })));
}

/** @param {Api.Trigger} trigger */
function nextRun({ timed, next_at: at, held, held_by: by, orphaned, awaited_run: awaited }) {
  if (orphaned) return ["Cannot run: ", message(orphaned)];
  if (held) return ["Due ", when(at), `, waiting: ${held}`, by && ` (${by})`];
  if (awaited) return ["The interval starts when ", h("a", { href: runLink(awaited) }, "the current run"), " ends"];
  return timed && (at ? ["Next ", when(at), ` · ${stamp(at)}`] : "Its schedule has ended");
}

/** @param {Api.JobDetail} detail */
const settings = (detail) =>
  card("Details", h("a", { href: link("audit", { job: detail.job }) }, "Audit log"), facts({
    "Last success": detail.last_success_at ? when(detail.last_success_at) : "None yet",
    "Success expected": detail.expect_success_within && `within ${detail.expect_success_within}`,
    Queued: detail.queued > 0 && number(detail.queued),
    Plugin: detail.plugin,
    Pool: detail.pool,
    Limits: detail.limits?.join(", "),
    "Runs on": detail.run_on?.join(", "),
    Overlap: detail.overlap,
    Timeout: detail.timeout,
    Attempts: (detail.attempts ?? 0) > 1 && detail.attempts,
    Recover: detail.recover && "yes",
    Inputs: detail.inputs?.join(", "),
    Removed: detail.removed_at && when(detail.removed_at),
  }));
