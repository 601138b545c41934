import { get } from "../lib/api.js";
import { formValues, h } from "../lib/dom.js";
import { link, withParams, runLink } from "../lib/route.js";
import { capital, number, subject } from "../lib/text.js";
import { fromWallClock, knownZone, wallClock } from "../lib/time.js";
import { accessNote, action, change } from "../parts/actions.js";
import { card, empty, facts, heading, notice, subjectName, table, tabs, when } from "../parts/blocks.js";
import { pageFooter } from "../parts/browse.js";
import { cancelQueued, cancelRunning } from "../parts/cancel.js";
import { chainCard } from "../parts/chain.js";
import { dataCard, exact } from "../parts/data.js";
import { durations } from "../parts/durations.js";
import { declaredInputs, describeInput } from "../parts/inputs.js";
import { pauseFor, terms } from "../parts/maintenance.js";
import { message } from "../parts/message.js";
import { loadPartitions, partitionsCard, partitionSource } from "../parts/partitions.js";
import { jobRecordColumns, partitionRecordColumns } from "../parts/records.js";
import { backfill, runNow } from "../parts/start.js";
import { badge, conditions } from "../parts/status.js";
import { loadTriggers, scheduleCard } from "../parts/triggers.js";
import { origin } from "./jobs.js";

/** @typedef {Pick<Api.Why, "summary" | "run">} Explanation */

/**
 * job is the page of a job, or of one of its partitions.
 * @param {URLSearchParams} params @param {App} app
 * @returns {Page<Awaited<ReturnType<typeof load>>>}
 */
export const job = (params, app) => ({
  title: subject({ job: params.get("job") ?? "Job", partition: params.get("partition") }),
  load: () => load(params),
  view: ({ detail, whole, why, history, started, chain, partitions, triggers }, status) => [
    heading([title(detail), conditions(detail).map(badge), origin(detail)], detail.description, buttons(detail, whole, status, app)),
    accessNote(status),
    pauseNotice(detail),
    h("div.columns", {},
      h("div.stack", {},
        explanation(why, knownZone(detail.timezone), params),
        detail.partitions && partitions && partitionsCard(detail.partitions, partitions, params),
        chainCard(chain, detail.job),
        durations(started.runs),
        records(history, params)),
      h("div.stack", {},
        scheduleCard(detail, triggers, params, status, app),
        settings(detail),
        dataCard("Data", detail.data),
        hasOwnState(detail) && dataCard("State", detail.state))),
  ],
});

/** @param {URLSearchParams} params */
async function load(params) {
  const selected = { job: params.get("job"), partition: params.get("partition") };
  const [detail, whole, why, history, started, chain] = await Promise.all([
    get("job", selected, exact),
    selected.partition ? get("job", { job: selected.job }) : null,
    get("why", { ...selected, at: params.get("at") }).catch((error) => ({ summary: error.message })),
    get("runs", { ...selected, status: params.get("status"), before: params.getAll("before").at(-1), limit: 20 }),
    get("runs", { ...selected, started: true, limit: 40 }),
    get("chain", selected),
  ]);
  // A partition's details do not say how its job is partitioned.
  if (whole) detail.partitions = whole.partitions;
  const [partitions, triggers] = await Promise.all([loadPartitions(detail, params), loadTriggers(detail, params)]);
  return { detail, whole, why, history, started, chain, partitions, triggers };
}

/** @param {Api.JobDetail} detail */
const title = ({ job, partition }) => (partition ? subjectName({ job, partition }) : h("span.name", {}, job));

/**
 * hasOwnState is false for a job whose state is all in its partitions.
 * @param {Api.JobDetail} detail
 */
const hasOwnState = ({ partition, partitions, state }) => partition || !partitions || Object.keys(state ?? {}).length > 0;

/** @param {Api.JobDetail} detail */
function pauseNotice({ paused, paused_until: until, pause_reason: reason }) {
  return paused && (until || reason) && notice("paused", [h("strong", {}, "Paused."), " ", terms(until, reason)]);
}

/**
 * @param {Api.JobDetail} detail @param {Api.JobDetail | null} whole The job, if detail is one of its partitions.
 * @param {Api.Status} status @param {App} app
 */
function buttons(detail, whole, status, app) {
  const { job, partition } = detail;
  const removed = detail.removed_at && `This ${partition ? "partition" : "job"} has been removed.`;
  const inFile = detail.paused_in_file && "The config has paused: true for this job, so only an edit can resume it.";
  const allTriggers = detail.all_triggers_paused && !partition;
  const paused = detail.paused || allTriggers;
  const withJob = whole?.paused && "The whole job is paused. Resume it on the job's page.";
  const toggle = () => change(app, paused ? "resume" : "pause", { job, partition, trigger: allTriggers ? "*" : "" });
  return h("div.buttons", {},
    detail.running > 0 && action("Cancel", status, () => cancelRunning(app, detail)),
    detail.queued > 0 && action("Cancel queued", status, () => cancelQueued(app, detail)),
    !paused && !removed && action("Pause for…", status, () => pauseFor(app, detail)),
    action(paused ? "Resume" : "Pause", status, toggle, { disabledReason: removed || inFile || withJob }),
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
    runs.length ? table(runs, (run) => run.run, params.get("partition") ? partitionRecordColumns : jobRecordColumns) : empty("Nothing is recorded."),
    pageFooter(params, "before", next));
}

/** @param {Api.JobDetail} detail */
const settings = (detail) =>
  card("Details", h("a", { href: link("audit", { job: detail.job }) }, "Audit log"), facts({
    "Last success": detail.last_success_at ? when(detail.last_success_at) : "None yet",
    "Success expected": detail.expect_success_within && `within ${detail.expect_success_within}`,
    Queued: detail.queued > 0 && number(detail.queued),
    Partitions: detail.partitions && partitionSource(detail.partitions),
    Plugin: detail.plugin,
    Pool: detail.pool,
    Limits: detail.limits?.join(", "),
    "Runs on": detail.run_on?.join(", "),
    Overlap: detail.overlap,
    Timeout: detail.timeout,
    Attempts: (detail.attempts ?? 0) > 1 && detail.attempts,
    Recover: detail.recover && "yes",
    Inputs: detail.inputs && declaredInputs(detail).map(([name, schema]) => h("div", {}, name, " ", h("span.muted", {}, describeInput(schema)))),
    Removed: detail.removed_at && when(detail.removed_at),
  }));
