// The filters of the history and audit pages.
import { h } from "../lib/dom.js";
import { withParams } from "../lib/route.js";
import { day, hour, now } from "../lib/time.js";

/** @type {[string, string, number][]} Each period's parameter, label and length. */
const periods = [["1h", "Last hour", hour], ["24h", "Last 24 hours", day], ["7d", "Last 7 days", 7 * day], ["30d", "Last 30 days", 30 * day]];

export const periodChoices = [["", "Any time"], ...periods.map(([name, label]) => [name, label])];

/**
 * periodStart returns the start of the period in the parameter "period", if it names one.
 * @param {URLSearchParams} params
 */
export function periodStart(params) {
  const period = periods.find(([name]) => name === params.get("period"));
  return period && new Date(now() - period[2]).toISOString();
}

/**
 * setFilter changes parameters, and goes back to the first page.
 * @param {Query} changes
 */
export const setFilter = (changes) => location.replace(withParams({ ...changes, before: null, after: null }));

/** @param {string} label @param {string} name @param {string[][]} choices Pairs of a value and its label. @param {URLSearchParams} params */
export const selectFilter = (label, name, choices, params) =>
  h("label", {}, label,
    h("select", { name, value: params.get(name) ?? "", onchange: ({ target }) => setFilter({ [name]: target.value }) },
      choices.map(([value, text]) => h("option", { value }, text))));

/**
 * setJob also removes the filters that apply to one job.
 * @param {string} job
 */
const setJob = (job) => setFilter({ job, partition: null, trigger: null });

/** @param {URLSearchParams} params */
export const jobFilter = (params) =>
  h("label.grow", {}, "Job", h("input", {
    type: "search", name: "job", placeholder: "All jobs", autocomplete: "off", spellcheck: "false", value: params.get("job"),
    onchange: ({ target }) => setJob(target.value.trim()),
    oninput: ({ target }) => {
      if (!target.value) setJob("");
    },
  }));
