import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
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
