// The first screen: what is wrong, what is running and what comes next.
import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { link, runLink } from "../lib/route.js";
import { capital, number, plural } from "../lib/text.js";
import { day, now, relative, span, stamp } from "../lib/time.js";
import { action } from "../parts/actions.js";
import { card, empty, heading, jobName, note, notice, subjectName, when } from "../parts/blocks.js";
import { enterStandby } from "../parts/maintenance.js";
import { failingPartitions } from "../parts/partitions.js";
import { meter, use } from "../parts/pool.js";
import { progressText } from "../parts/progress.js";
import { badge, cause, failure, icon, reasonOf, took, tone } from "../parts/status.js";

const maxRows = 8;
const tiles = /** @type {const} */ (["failing", "overdue", "running", "queued", "paused"]);

/** @param {URLSearchParams} _params @param {App} app @returns {Page<Api.RunPage>} */
export const overview = (_params, app) => ({
  title: "Overview",
  // The overview is needed most when the store is failing, so it does not depend on history.
  load: () => get("runs", { status: "missed", from: new Date(now() - day).toISOString(), limit: 200 }).catch(() => ({ runs: [] })),
  view: (missedRecords, status) => view(missedRecords, status, app),
});

/** @param {Api.RunPage} missedRecords @param {Api.Status} status @param {App} app */
function view(missedRecords, status, app) {
  const { counts } = status;
  const loaded = `config loaded ${relative(status.config.loaded_at)}`.replace("loaded now", "just loaded");
  const pausedJobs = (status.paused ?? []).filter((job) => job.paused || job.all_triggers_paused);
  return [
    heading(headline(status), `${plural(counts.jobs, "job")} · ${loaded}`,
      !status.standby && !status.stopping && !status.scope && action("Standby…", status, () => enterStandby(app))),
    status.last_outage && Date.parse(status.last_outage.until) > now() - day && outage(status.last_outage),
    h("div.tiles", {}, tiles.map((name) => tile(name, counts[name]))),
    h("div.columns", { class: Boolean(status.scope) && "single" },
      h("div.stack", {},
        counts.undelivered > 0 && undelivered(status),
        counts.failing > 0 && list("Failing", counts.failing, status.failing.map(failing)),
        counts.overdue > 0 && list("Overdue", counts.overdue, status.overdue.map(overdue)),
        counts.stuck > 0 && card("Stuck", null, rows(status.stuck.map(stuck))),
        missedRecords.runs.length > 0 && missed(missedRecords),
        counts.running > 0 && list("Running", counts.running, status.running.map((run) => running(run, status))),
        pausedJobs.length > 0 && list("Paused", counts.paused, pausedJobs.map(paused)),
        card("Next", h("a", { href: link("timeline") }, "Timeline"),
          status.next.length ? rows(status.next.map(next)) : empty("Nothing is scheduled."))),
      !status.scope && h("div.stack", {}, pools(status), nodes(status))),
  ];
}

/** @param {Api.Status} status */
function headline(status) {
  const { failing, overdue, stuck, undelivered } = status.counts;
  /** @param {number} n */
  const jobs = (n) => `${plural(n, "job")} ${n === 1 ? "is" : "are"}`;
  if (failing) return `${jobs(failing)} failing` + (overdue ? `, ${number(overdue)} overdue` : "");
  if (overdue) return `${jobs(overdue)} overdue`;
  if (stuck) return `${jobs(stuck)} stuck`;
  if (status.standby || status.stopping || status.store_error) return "No job is being started";
  if (undelivered) return `${plural(undelivered, "alert")} could not be delivered`;
  return "No job is failing or overdue";
}

/** @param {Api.Outage} outage */
const outage = ({ since, until, missed, job_count: jobs, incomplete }) =>
  notice("missed", [
    h("strong", {}, `The scheduler was down for up to ${span(Date.parse(until) - Date.parse(since))}, until ${stamp(until)}.`),
    ` ${incomplete ? "At least " : ""}${plural(jobs, "job")} missed ${incomplete ? "at least " : ""}${plural(missed, "scheduled time")}. `,
    h("a", { href: link("history", { status: "missed", period: "custom", from: since, until }) }, "See what was missed"),
  ]);

/** @param {Api.Status} status */
const undelivered = ({ undelivered: alerts, counts }) =>
  card("Undelivered alerts", counts.undelivered > maxRows && h("span.muted", {}, `${maxRows} of ${number(counts.undelivered)}`),
    rows(alerts.map(({ listener, event, job, summary, error, retry_at: retry }) =>
      h("li", { key: JSON.stringify([listener, event, job]) },
        icon("failed"),
        h("div.pair", {}, jobName(listener), h("div", {}, note(summary), h("div.error", {}, note(error)))),
        h("div.end", {}, retry ? ["Retry ", when(retry)] : "Paused")))));

/** @param {Api.Run} run */
const stuck = (run) =>
  row(run.run, "overdue", run, "It is making its job miss scheduled times", h("a", { href: runLink(run.run) }, `Running for ${took(run)}`));

/** @param {string} name @param {number} count */
const tile = (name, count) =>
  h("a.tile", { href: link("jobs", { only: name }), class: count ? tone(name) : "zero" },
    h("span", {}, icon(name), capital(name)), h("b", {}, number(count)));

/** @param {VNode[]} items */
const rows = (items) => h("ul.rows", {}, items.slice(0, maxRows));

/** @param {string} title @param {number} count @param {VNode[]} items */
const list = (title, count, items) =>
  card(title, count > Math.min(items.length, maxRows) && h("a", { href: link("jobs", { only: title.toLowerCase() }) }, `All ${number(count)}`), rows(items));

/** @param {string} key @param {string} status @param {{job: string, partition?: string}} selected @param {string | undefined} detail @param {Child} end */
const row = (key, status, selected, detail, end) =>
  h("li", { key }, icon(status), h("div.pair", {}, subjectName(selected), note(detail)), h("div.end", {}, end));

/** @param {Api.Job} job */
function failing(job) {
  // The last run of the whole job may belong to a healthy partition.
  const last = job.partitions?.unhealthy?.find((each) => each.failing)?.last ?? job.last;
  return row(job.job, "failing", job, failingPartitions(job) || (last && failure(last)),
    last && h("a", { href: runLink(last.run) }, `${capital(last.status)} `, when(last.finished_at)));
}

/** @param {Api.Job} job */
const overdue = ({ job, schedule, last_success_at: success }) =>
  row(job, "overdue", { job }, capital(schedule), success ? ["Succeeded ", when(success)] : "No success yet");

/** @param {Api.Job} job */
function paused(job) {
  const { paused_until: until, pause_reason: reason } = job.paused ? job : job.triggers.find((trigger) => trigger.paused) ?? job;
  const withoutReason = job.paused_in_file ? "Paused in the config" : job.paused ? "" : "All its triggers are paused";
  return row(job.job, "paused", job, reason || withoutReason, until && ["Resumes ", when(until)]);
}

/**
 * missed has a row for each job, with the reason of its newest record.
 * @param {Api.RunPage} page
 */
function missed({ runs, next }) {
  /** @type {Map<string, {newest: Api.Run, count: number}>} */
  const byJob = new Map();
  for (const run of runs) {
    const { newest, count } = byJob.get(run.job) ?? { newest: run, count: 0 };
    byJob.set(run.job, { newest, count: count + run.count });
  }
  // If there is another page of records, the counts are incomplete.
  const atLeast = next ? "at least " : "";
  const all = byJob.size > maxRows || next ? `All records, of ${atLeast}${plural(byJob.size, "job")}` : "History";
  return card("Missed in the last 24 hours", h("a", { href: link("history", { status: "missed", period: "24h" }) }, all),
    rows(Array.from(byJob, ([job, { newest, count }]) =>
      row(job, "missed", { job }, `${capital(atLeast + plural(count, "time"))} · ${reasonOf(newest)}`,
        h("a", { href: runLink(newest.run) }, "Missed ", when(newest.last_at ?? newest.scheduled_at))))));
}

/** @param {Api.Run} run @param {Api.Status} status */
const running = (run, { nodes }) =>
  row(run.run, run.status, run,
    [(run.attempt ?? 0) > 1 && `Attempt ${run.attempt}`, cause(run), progressText(run), nodes.length > 1 ? `On ${run.node}` : `Since ${stamp(run.started_at)}`].filter(Boolean).join(" · "),
    h("a", { href: runLink(run.run) }, run.status === "running" ? `Running for ${took(run)}` : capital(run.status)));

/** @param {Api.Trigger} trigger */
function next({ job, partition, trigger, description, next_at: at, held, held_by: by }) {
  const key = JSON.stringify([job, partition, trigger]);
  if (held) return row(key, "overdue", { job, partition }, `Waiting: ${held}` + (by ? ` (${by})` : ""), ["Due ", when(at)]);
  return row(key, "queued", { job, partition }, capital(description), when(at));
}

/** @param {Api.Status} status */
const pools = (status) =>
  card("Pools", h("a", { href: link("pools") }, "Details"),
    h("ul.rows", {}, status.pools.slice(0, maxRows).map((pool) =>
      h("li.pool", { key: pool.name }, h("div.name", {}, pool.name), h("div.end", {}, use(pool, status)), meter(pool, status)))));

/** @param {Api.Status} status */
const nodes = (status) =>
  card("Nodes", null, h("ul.rows", {}, status.nodes.map((node, i) =>
    h("li", { key: `${i} ${node.name}` },
      h("div", {}, h("span.name", {}, node.name), node.leader && h("span.tag", {}, "Leader"),
        node.labels?.map((label) => h("span.tag", {}, label)),
        node.file_differs && h("span.tag", {}, "File differs"), node.silent && h("span.tag", {}, "No heartbeat")),
      badge(node.ready ? "ready" : "not ready")))));
