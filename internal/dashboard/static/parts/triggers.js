// A job's triggers. If it has many, the scheduler pages and searches them.
import { get, refusalOf } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { jobLink, link, runLink } from "../lib/route.js";
import { capital, plural } from "../lib/text.js";
import { stamp } from "../lib/time.js";
import { action, change } from "./actions.js";
import { card, empty, note, when } from "./blocks.js";
import { cardPager, cardSearch, noRows } from "./browse.js";
import { exact } from "./data.js";
import { inputText } from "./inputs.js";
import { terms } from "./maintenance.js";
import { message } from "./message.js";
import { icon } from "./status.js";

const pageSize = 10;
/** @type {import("./browse.js").CardList} */
const list = { noun: "trigger", search: "match", cursor: "after_trigger" };

/** @param {Api.JobDetail} detail */
const triggerCount = ({ triggers, more_triggers: more = 0 }) => triggers.length + more;

/**
 * globOf reads a search. Text without a * is the start of a name, which the store finds with an index.
 * @param {string | null} search
 */
function globOf(search) {
  if (!search || search.includes("*")) return search;
  return search.replace(/[?[\\]/g, "\\$&") + "*";
}

/**
 * loadTriggers returns a page of triggers, or the reason why the search was refused. It returns null
 * if the job's details already have all the triggers to show.
 * @param {Api.JobDetail} detail @param {URLSearchParams} params
 */
export function loadTriggers(detail, params) {
  const { job, partition, partitions } = detail;
  // A partition of for_each or each_node has its own times for the triggers of the file, and its details list them.
  const fansOut = partitions?.for_each || partitions?.each_node;
  if (partition ? fansOut : triggerCount(detail) <= pageSize) return null;
  const query = { job, partition, match: globOf(params.get(list.search)), after: params.getAll(list.cursor).at(-1), limit: pageSize };
  return get("triggers", query, exact).catch(refusalOf);
}

/** @param {Api.JobDetail} detail @param {Api.TriggerPage | string | null} page @param {URLSearchParams} params @param {Api.Status} status @param {App} app */
export function scheduleCard(detail, page, params, status, app) {
  /** @param {Api.Trigger[]} triggers */
  const rows = (triggers) => h("ul.rows", {}, triggers.map((each) => row(each, detail, status, app)));
  if (page === null) return card("Schedule", null, detail.triggers.length ? rows(detail.triggers) : h("p.body", {}, capital(detail.schedule)));
  const { triggers, next } = typeof page === "string" ? { triggers: [], next: undefined } : page;
  const searchable = !detail.partition || next || params.has(list.search) || params.has(list.cursor);
  return card("Schedule", !detail.partition && h("span.muted", {}, plural(triggerCount(detail), "trigger")),
    searchable && cardSearch(list, "Start of a name, or a glob with *", params),
    triggers.length ? rows(triggers) : typeof page === "string" ? empty(message(capital(page))) : noRows(list, params, next),
    cardPager(list, params, next));
}

/** @param {Api.Trigger} each @param {Api.JobDetail} detail @param {Api.Status} status @param {App} app */
function row(each, detail, status, app) {
  const { job, trigger, paused, held, calendar, last, inputs } = each;
  const resumable = paused || each.stopped;
  const toggle = () => change(app, resumable ? "resume" : "pause", { job, trigger });
  const stopped = resumable || detail.paused;
  const trouble = (each.failing || each.orphaned) ? "failing" : each.overdue && "overdue";
  const pauseTerms = !detail.paused && terms(each.paused_until, each.pause_reason);
  // A trigger of the file belongs to all partitions, so only the job's page can pause it.
  const pausable = !detail.paused && !each.orphaned && (detail.partition ? each.added : resumable || triggerCount(detail) > 1);
  return h("li", { key: trigger },
    icon(trouble || (stopped ? "paused" : held ? "overdue" : "queued")),
    h("div", {},
      capital(each.description),
      h("div.muted.small", {},
        h("a", { href: link("history", { job, trigger, partition: detail.partition }), title: "Its history" }, h("code", {}, trigger)),
        [calendar && `excludes ${calendar}`, each.added && "added at run time"].filter(Boolean).map((text) => ` · ${text}`),
        each.partition && !detail.partition && [" · partition ", partitionOf(each)]),
      inputs && note(Object.entries(inputs).map(([name, value]) => `${name}: ${inputText(value)}`).join(", ")),
      h("div.muted.small", {}, each.stopped ? "Stopped by a run" : stopped ? ["Paused", pauseTerms && ` · ${pauseTerms}`] : nextRun(each)),
      each.failing && last && h("div.small", {}, h("a", { href: runLink(last.run) }, "Failing"), last.error && `: ${last.error}`),
      each.overdue && h("div.small", {}, "Overdue")),
    pausable && action(resumable ? "Resume" : "Pause", status, toggle));
}

/**
 * partitionOf is a link only after the trigger's first time, because the partition may not exist until then.
 * @param {Api.Trigger} trigger
 */
const partitionOf = ({ job, partition, previous_at: previous }) => (previous ? h("a", { href: jobLink(job, partition) }, partition) : partition);

/** @param {Api.Trigger} trigger */
function nextRun({ timed, next_at: at, held, held_by: by, orphaned, awaited_run: awaited }) {
  if (orphaned) return ["Cannot run: ", message(orphaned)];
  if (held) return ["Due ", when(at), `, waiting: ${held}`, by && ` (${by})`];
  if (awaited) return ["The interval starts when ", h("a", { href: runLink(awaited) }, "the current run"), " ends"];
  return timed && (at ? ["Next ", when(at), ` · ${stamp(at)}`] : "Its schedule has ended");
}
