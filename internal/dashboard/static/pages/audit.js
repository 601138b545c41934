// Who did what: every action and every change to the config.
import { get, refusalOf } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { runLink } from "../lib/route.js";
import { capital, plural } from "../lib/text.js";
import { stamp } from "../lib/time.js";
import { empty, heading, note, subjectName, table } from "../parts/blocks.js";
import { pageFooter } from "../parts/browse.js";
import { jobFilter, periodChoices, periodStart, selectFilter } from "../parts/filters.js";
import { terms } from "../parts/maintenance.js";
import { message } from "../parts/message.js";

/** @param {Api.AuditEntry} entry */
const subject = ({ job, partition, trigger }) =>
  job && [/[*?[]/.test(job) ? h("code", {}, job) : subjectName({ job, partition }), note(trigger)];

/**
 * countedNoun says what an entry's count counts.
 * @param {Api.AuditEntry} entry
 */
function countedNoun({ action, run, trigger }) {
  if (run) return "run";
  return trigger || /-(trigger|orphans)$/.test(action) ? "trigger" : "job";
}

/** @param {Api.AuditEntry} entry */
function details(entry) {
  const { until, reason, keys, count, run } = entry;
  const lines = [
    terms(until, reason),
    keys && h("code", {}, keys.join(", ")),
    count && plural(count, countedNoun(entry)),
    run && h("a", { href: runLink(run) }, count ? "See the first run" : "See the run"),
  ].filter(Boolean);
  return lines.length > 0 && lines.map((line) => h("div", {}, line));
}

/** @type {Column<Api.AuditEntry>[]} A phone shows all the details in the first two columns. */
const columns = [
  { head: "Time", width: "9.5rem", cell: (entry) => [stamp(entry.time), h("div.narrow", {}, note(entry.actor))] },
  { head: "Actor", width: "23%", kind: "wide", cell: (entry) => entry.actor },
  { head: "Action", cell: (entry) => [h("strong.action", {}, capital(entry.action.replaceAll("-", " "))), h("div.narrow", {}, subject(entry), details(entry))] },
  { head: "Job", width: "19%", kind: "wide", cell: subject },
  { head: "Details", width: "32%", kind: "wide", cell: details },
];

/** @param {URLSearchParams} params @returns {Page<Api.AuditPage | string>} */
export const audit = (params) => ({
  title: "Audit",
  load: () => get("audit", { job: params.get("job"), since: periodStart(params), after: params.getAll("after").at(-1), limit: 50 }).catch(refusalOf),
  view: (page) => [
    heading("Audit", "Every action and every change to the config, newest first."),
    h("div.filters", {}, jobFilter(params), selectFilter("Time", "period", periodChoices, params)),
    h("section.card", { "aria-label": "Entries" }, typeof page === "string" ? empty(message(capital(page))) : [
      page.entries.length ? table(page.entries, (entry) => JSON.stringify(entry), columns) : empty("No entry matches."),
      pageFooter(params, "after", page.next),
    ]),
  ],
});
