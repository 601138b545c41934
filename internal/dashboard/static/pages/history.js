// The records of all jobs, newest first.
import { get, refusalOf } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { capital } from "../lib/text.js";
import { fromWallClock, wallClock, zone } from "../lib/time.js";
import { empty, heading, table } from "../parts/blocks.js";
import { pageFooter } from "../parts/browse.js";
import { jobFilter, periodChoices, periodStart, selectFilter, setFilter } from "../parts/filters.js";
import { message } from "../parts/message.js";
import { allRecordColumns } from "../parts/records.js";

const statuses = ["", "failed", "interrupted", "missed", "skipped", "cancelled", "succeeded", "running", "retrying", "queued"];

/** @param {URLSearchParams} params @returns {Page<Api.RunPage | string>} */
export function history(params) {
  const custom = params.get("period") === "custom";
  return {
    title: "History",
    load: () => get("runs", {
      job: params.get("job"), partition: params.get("partition"), trigger: params.get("trigger"),
      status: params.get("status"), before: params.getAll("before").at(-1), limit: 50,
      from: custom ? params.get("from") : periodStart(params), until: custom && params.get("until"),
    }).catch(refusalOf),
    view: (page) => [
      heading("History", "The records of all jobs, newest first. The time filter applies to the scheduled time."),
      h("div.filters", {},
        jobFilter(params),
        ["partition", "trigger"].map((name) => params.get("job") && nameFilter(name, params)),
        selectFilter("Status", "status", statuses.map((name) => [name, capital(name || "any status")]), params),
        selectFilter("Time", "period", [...periodChoices, ["custom", "Custom range"]], params),
        custom && [timeFilter("From", "from", params), timeFilter("Until", "until", params)]),
      h("section.card", { "aria-label": "Records" }, typeof page === "string" ? empty(message(capital(page))) : [
        page.runs.length ? table(page.runs, (run) => run.run, allRecordColumns) : empty("No record matches."),
        pageFooter(params, "before", page.next),
      ]),
    ],
  };
}

/** @param {string} label @param {string} name @param {URLSearchParams} params */
function timeFilter(label, name, params) {
  const time = Date.parse(params.get(name) ?? "");
  return h("label.time", {}, `${label} (${zone})`, h("input", {
    type: "datetime-local", name, max: "9998-01-01T00:00", value: time ? wallClock(time, zone).slice(0, -":00".length) : "",
    onchange: ({ target }) => setFilter({ [name]: target.value && fromWallClock(target.value, zone).toISOString() }),
  }));
}

/**
 * nameFilter selects one of the job's partitions or triggers by its exact name.
 * @param {string} name @param {URLSearchParams} params
 */
const nameFilter = (name, params) =>
  h("label", {}, capital(name), h("input", {
    name, placeholder: `All ${name}s`, autocomplete: "off", spellcheck: "false", value: params.get(name),
    onchange: ({ target }) => setFilter({ [name]: target.value }),
  }));
