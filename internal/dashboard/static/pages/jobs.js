import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { runLink } from "../lib/route.js";
import { capital, number, plural } from "../lib/text.js";
import { now } from "../lib/time.js";
import { heading, jobName, note, table, when } from "../parts/blocks.js";
import { searchBar, jobsQuery, noJobs, pager } from "../parts/browse.js";
import { terms } from "../parts/maintenance.js";
import { failingPartitions } from "../parts/partitions.js";
import { badge, conditions, failure } from "../parts/status.js";

const limit = 50;

/** @param {Api.Job} job */
export const origin = (job) => [job.listener && h("span.tag", {}, "Listener"), job.added && h("span.tag", {}, "Added at run time")];

/** @param {Api.Job} job */
const next = ({ paused, next_at: at }) => !paused && (Date.parse(at ?? "") < now() ? "Due" : when(at));

/**
 * detail says why a job is failing or paused.
 * @param {Api.Job} job
 */
function detail(job) {
  const pausedTriggers = job.paused ? 0 : job.triggers.filter((trigger) => trigger.paused).length + (job.more_paused_triggers ?? 0);
  return [
    job.failing && h("div.error", {}, note(failingPartitions(job) || (job.last && failure(job.last)))),
    note(terms(job.paused_until, job.pause_reason)),
    pausedTriggers > 0 && note(`${number(pausedTriggers)} of ${plural(job.triggers.length + (job.more_triggers ?? 0), "trigger")} paused`),
  ];
}

/** @type {Column<Api.Job>[]} */
const columns = [
  { head: "Job", cell: (job) => [jobName(job.job), origin(job), note(job.description), detail(job)] },
  { head: "Status", width: "7rem", cell: (job) => conditions(job).map(badge) },
  { head: "Schedule", width: "30%", kind: "wide", cell: (job) => h("div.clamp", { title: job.schedule }, capital(job.schedule)) },
  { head: "Last run", width: "12rem", kind: "wide", cell: ({ last }) => last && h("a.muted", { href: runLink(last.run) }, `${capital(last.status)} `, when(last.finished_at)) },
  { head: "Next", width: "6.5rem", kind: "end wide", cell: next },
];

/** @param {URLSearchParams} params @returns {Page<Api.JobPage>} */
export const jobs = (params) => ({
  title: "Jobs",
  load: () => get("jobs", jobsQuery(params, limit)),
  view: (page) => [
    heading("Jobs"),
    searchBar(params),
    h("section.card", {},
      page.jobs.length ? table(page.jobs, (job) => job.job, columns) : noJobs(params),
      pager(params, limit, page.jobs.length, page)),
  ],
});
