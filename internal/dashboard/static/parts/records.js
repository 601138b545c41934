// The columns of a table of history records.
import { h } from "../lib/dom.js";
import { runLink } from "../lib/route.js";
import { stamp } from "../lib/time.js";
import { note, partitionName, subjectName } from "./blocks.js";
import { progressText } from "./progress.js";
import { badge, cause, took } from "./status.js";

/** @param {Api.Run} run */
const outcome = (run) => [
  badge(run.status),
  (run.attempt ?? 0) > 1 && h("span.tag", {}, `Attempt ${run.attempt}`),
  run.rerun_of && h("a.tag", { href: runLink(run.rerun_of), title: `Repeats the run ${run.rerun_of}` }, "Rerun"),
  note(cause(run) || progressText(run)),
];

/** @param {Api.Run} run */
const scheduled = (run) => h("a", { href: runLink(run.run) }, stamp(run.scheduled_at ?? run.started_at));

/** @type {Column<Api.Run>[]} The columns for records of one partition. */
export const partitionRecordColumns = [
  { head: "Scheduled", width: "9.5rem", cell: scheduled },
  { head: "Outcome", cell: outcome },
  { head: "Trigger", width: "20%", kind: "wide", cell: (run) => note(run.backfill ? "backfill" : run.trigger) },
  { head: "Took", width: "5.2rem", kind: "end wide", cell: took },
];

/** @type {Column<Api.Run>[]} The columns for records of one job. A record's partition is below its time. */
export const jobRecordColumns = [
  { ...partitionRecordColumns[0], cell: (run) => [scheduled(run), run.partition && h("div", {}, partitionName(run.job, run.partition))] },
  ...partitionRecordColumns.slice(1),
];

/** @type {Column<Api.Run>[]} The columns for records of many jobs. A phone shows the job below the time. */
export const allRecordColumns = [
  { head: "Scheduled", width: "10rem", cell: (run) => [scheduled(run), h("div.narrow", {}, subjectName(run))] },
  { head: "Job", width: "22%", kind: "wide", cell: (run) => subjectName(run) },
  ...jobRecordColumns.slice(1),
];
