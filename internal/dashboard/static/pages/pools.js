import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { number } from "../lib/text.js";
import { card, heading, jobName } from "../parts/blocks.js";
import { meter, slots, use } from "../parts/pool.js";
import { badge } from "../parts/status.js";

/** @returns {Page<Api.Pools>} */
export const pools = () => ({
  title: "Pools",
  load: () => get("pools"),
  view: (reply, status) => [
    heading("Pools", "A run takes one slot of its job's pool. When none is free, it waits."),
    h("div.grid", {}, reply.pools.map((pool) => usage(pool, status))),
    reply.limits.length > 0 && [
      heading("Limits", "A limit counts runs on all nodes. A run waits until all its job's limits have room."),
      h("div.grid", {}, reply.limits.map(limitUsage)),
    ],
  ],
});

/** @param {Api.Pool} pool @param {Api.Status} status */
const usage = (pool, status) =>
  card(pool.name, badge(pool.running >= slots(pool, status) ? "full" : pool.running ? "running" : "idle"),
    h("div.body", {},
      h("b.figure", {}, use(pool, status)),
      meter(pool, status),
      pool.holders?.length
        ? h("div.holders", {}, h("span.muted", {}, "Used by"), [...new Set(pool.holders)].map(jobName))
        : h("p.muted", {}, "No job is using a slot.")));

/** @param {Api.Limit} limit */
function limitState(limit) {
  if (limit.running >= (limit.max ?? Infinity)) return "full";
  if (limit.waiting) return "waiting";
  return limit.running ? "running" : "idle";
}

/** @param {Api.Limit} limit */
const limitUse = (limit) =>
  (limit.max ? `${number(limit.running)} of ${number(limit.max)}` : `${number(limit.running)} running`) +
  (limit.waiting ? ` · ${number(limit.waiting)} waiting` : "");

/** @param {Api.Limit} limit */
const limitUsage = (limit) =>
  card(limit.name, badge(limitState(limit)),
    h("div.body", {},
      h("b.figure", {}, limitUse(limit)),
      limit.rate && h("p.muted", {}, `Starts are limited to ${limit.rate}.`),
      limit.holders?.length
        ? h("div.holders", {}, h("span.muted", {}, "Held by"), [...new Set(limit.holders)].map(jobName))
        : h("p.muted", {}, "No job holds it."),
      limit.waiters && h("div.holders", {}, h("span.muted", {}, "Waiting"), [...new Set(limit.waiters)].map(jobName))));
