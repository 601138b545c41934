import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { runLink } from "../lib/route.js";
import { capital } from "../lib/text.js";
import { now } from "../lib/time.js";
import { heading, jobName, note, table, when } from "../parts/blocks.js";
import { searchBar, jobsQuery, noJobs, pager } from "../parts/browse.js";
import { badge, conditions } from "../parts/status.js";

const limit = 50;

export const origin = (job) => [job.listener && h("span.tag", {}, "Listener"), job.added && h("span.tag", {}, "Added at run time")];

const next = ({ paused, next_at: at }) => !paused && (Date.parse(at) < now() ? "Due" : when(at));

const columns = [
  { head: "Job", cell: (job) => [jobName(job.job), origin(job), note(job.description)] },
  { head: "Status", width: "7rem", cell: (job) => conditions(job).map(badge) },
  { head: "Schedule", width: "30%", kind: "wide", cell: (job) => h("div.clamp", { title: job.schedule }, capital(job.schedule)) },
  { head: "Last run", width: "12rem", kind: "wide", cell: ({ last }) => last && h("a.muted", { href: runLink(last.run) }, `${capital(last.status)} `, when(last.finished_at)) },
  { head: "Next", width: "6.5rem", kind: "end wide", cell: next },
];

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
