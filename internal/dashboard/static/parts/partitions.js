// A job's partitions, with the unhealthy ones first.
import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { jobLink, runLink } from "../lib/route.js";
import { capital, number, plural } from "../lib/text.js";
import { card, note, table, when } from "./blocks.js";
import { cardPager, cardSearch, noRows } from "./browse.js";
import { terms } from "./maintenance.js";
import { badge, conditions, failure } from "./status.js";

/** @type {import("./browse.js").CardList} */
const list = { noun: "partition", search: "prefix", cursor: "after" };

/** @param {Api.JobDetail} detail @param {URLSearchParams} params */
export const loadPartitions = ({ job, partitions, partition }, params) =>
  partitions && !partition ? get("partitions", { job, prefix: params.get(list.search), after: params.getAll(list.cursor).at(-1), limit: 10 }) : null;

/**
 * partitionSource says where the names of a job's partitions come from.
 * @param {Api.PartitionSummary} summary
 */
export function partitionSource({ for_each: listed, partition_by: input, each_node: eachNode }) {
  if (listed) return `One for each ${listed}`;
  if (input) return `By the input ${input}`;
  return eachNode && "One for each node";
}

/**
 * failingPartitions names a job's first failing partitions. It is empty if there are none.
 * @param {Api.Job} job
 */
export function failingPartitions({ partitions }) {
  if (!partitions?.failing) return "";
  const names = (partitions.unhealthy ?? []).filter((each) => each.failing).slice(0, 3).map((each) => each.partition);
  const count = `${number(partitions.failing)} of ${plural(partitions.count, "partition")} failing`;
  return names.length ? `${count}: ${names.join(", ")}${partitions.failing > names.length ? ", …" : ""}` : count;
}

/** @param {Api.PartitionSummary} summary */
const totals = ({ count, failing, overdue, stuck, paused }) =>
  [`${number(count)} in total`, ...Object.entries({ failing, overdue, stuck, paused }).filter(([, n]) => n).map(([name, n]) => `${number(n)} ${name}`)].join(" · ");

/** @param {Api.Partition} row */
const name = ({ job, partition, failing, last, paused_until: until, pause_reason: reason }) => [
  h("a.name", { href: jobLink(job, partition) }, partition),
  failing && last && h("div.error", {}, note(failure(last))),
  note(terms(until, reason)),
];

/** @type {Column<Api.Partition>[]} */
const columns = [
  { head: "Partition", cell: name },
  { head: "Status", width: "7rem", cell: (row) => conditions(row).map(badge) },
  { head: "Last run", width: "12rem", kind: "wide", cell: ({ last }) => last && h("a.muted", { href: runLink(last.run) }, `${capital(last.status)} `, when(last.finished_at)) },
];

/** @param {Api.PartitionSummary} summary @param {Api.PartitionPage} page @param {URLSearchParams} params */
export const partitionsCard = (summary, { partitions, next }, params) =>
  card("Partitions", h("span.muted", {}, totals(summary)),
    cardSearch(list, "Start of a name", params),
    partitions.length ? table(partitions, (row) => row.partition, columns) : noRows(list, params, next),
    cardPager(list, params, next));
