// Every status has a word and a shape of its own, as well as a colour.
import { h } from "../lib/dom.js";
import { capital, plural } from "../lib/text.js";
import { now, span, stamp } from "../lib/time.js";

const ring = "M8 1.75a6.25 6.25 0 1 0 0 12.5a6.25 6.25 0 1 0 0-12.5";
const shapes = {
  tick: `${ring}M5.4 8.2l1.8 1.8l3.4-3.8`,
  cross: "M5.4 1.75h5.2l3.65 3.65v5.2l-3.65 3.65H5.4L1.75 10.6V5.4zM6 6l4 4M10 6l-4 4",
  alert: "M8 2l6.5 11.5h-13zM8 6.6v2.8M8 11.5v0",
  play: `${ring}M6.8 5.8v4.4L10.3 8z`,
  pause: `${ring}M6.5 6v4M9.5 6v4`,
  clock: `${ring}M8 4.8V8l2.2 1.4`,
  again: "M13.6 9.5A5.8 5.8 0 1 1 12.6 4.5M13.2 1.8v3.1h-3.1",
  barred: `${ring}M3.7 12.3l8.6-8.6`,
  dash: `${ring}M5.5 8h5`,
  ring,
};

/** @type {Record<string, [string, keyof shapes]>} */
const looks = {
  succeeded: ["good", "tick"], healthy: ["good", "tick"], ready: ["good", "tick"],
  failed: ["bad", "cross"], failing: ["bad", "cross"], interrupted: ["bad", "cross"],
  missed: ["warn", "alert"], overdue: ["warn", "alert"], stuck: ["warn", "alert"], full: ["warn", "alert"], "not ready": ["warn", "alert"],
  waiting: ["warn", "clock"], running: ["busy", "play"], retrying: ["warn", "again"],
  queued: ["quiet", "clock"], paused: ["quiet", "pause"], standby: ["warn", "pause"],
  cancelled: ["quiet", "barred"], removed: ["quiet", "barred"], skipped: ["quiet", "dash"], idle: ["quiet", "ring"],
};

/** @param {string} status */
const look = (status) => looks[status] ?? looks.idle;
/** @param {string} status */
export const tone = (status) => look(status)[0];

/** @param {string} status */
export const icon = (status) =>
  h("svg.icon", { class: tone(status), viewBox: "0 0 16 16", "aria-hidden": "true" }, h("path", { d: shapes[look(status)[1]] }));

/** @param {string} status */
export const badge = (status) => h("span.badge", { class: tone(status) }, icon(status), capital(status));

/**
 * conditions lists the states of a job or a partition, the most urgent first.
 * @param {Partial<Api.Job> & {stuck?: boolean}} job
 */
export function conditions(job) {
  const { removed_at: removed, failing, overdue, stuck, running, queued } = job;
  const paused = job.paused || job.all_triggers_paused;
  const held = job.triggers?.some((trigger) => trigger.held);
  const holding = Object.entries({ removed, failing, overdue, stuck, running, paused, waiting: held, queued }).filter(([, holds]) => holds);
  if (holding.length) return holding.map(([name]) => name);
  return [job.last_success_at || job.last?.status === "succeeded" ? "healthy" : "idle"];
}

/** @type {Record<string, string>} */
const reasons = {
  timeout: "it timed out",
  memory: "it used more than its max_memory",
  crash: "a process crashed",
  shutdown: "the scheduler shut down",
  replaced: "a newer run replaced it",
  operator: "an operator requested it",
  "nothing-to-do": "it had nothing to do",
  standby: "the scheduler was on standby",
  paused: "it was paused",
  vetoed: "a listener vetoed it",
  backlog: "the listener's backlog was full",
  down: "the scheduler was down",
  late: "the scheduler was late",
  "pool-full": "its pool was full",
  limit: "it was waiting for a limit",
  "no-node": "no node had the labels that it needs",
  upstream: "a job that it runs after did not succeed",
  overlap: "an earlier run was still running",
  removed: "it was not in the config",
  restored: "the store was restored, and does not know whether it ran",
};

/** @param {{reason?: string}} record */
export const reasonOf = ({ reason }) => (reason && reason !== "error" ? capital(reasons[reason] ?? reason) : "");

/**
 * failure says why a job is failing.
 * @param {Api.Outcome} last
 */
export const failure = (last) => [last.trigger && `Trigger ${last.trigger}`, reasonOf(last), last.error].filter(Boolean).join(" · ");

/**
 * cause says why a record has its status, or nothing if there is nothing to add.
 * @param {Api.Run} run
 */
export function cause(run) {
  return [
    run.count > 1 && `${plural(run.count, "time")}, to ${stamp(run.last_at)}`,
    reasonOf(run),
    run.error,
    run.retry_at && `Next attempt at ${stamp(run.retry_at)}`,
  ].filter(Boolean).join(" · ");
}

/** @param {Api.Run} run */
export const unfinished = (run) => ["queued", "running", "retrying"].includes(run.status);

/**
 * elapsed is how long a run took, or has taken so far, in milliseconds.
 * @param {Api.Run} run
 */
export const elapsed = (run) => Math.max(0, (run.finished_at ? Date.parse(run.finished_at) : now()) - Date.parse(run.started_at ?? ""));

/** @param {Api.Run} run */
export const took = (run) => run.started_at && span(elapsed(run));

/**
 * describe is a record in one line, for a mark on a chart.
 * @param {Api.Run} run
 */
export const describe = (run) =>
  [run.partition, capital(run.status), stamp(run.scheduled_at ?? run.started_at), took(run), cause(run)].filter(Boolean).join(" · ");
