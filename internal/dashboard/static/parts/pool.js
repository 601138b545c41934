import { h } from "../lib/dom.js";
import { number } from "../lib/text.js";

/**
 * A pool's size is for each node.
 * @param {Api.Pool} pool @param {Api.Status} status
 */
export const slots = (pool, status) => pool.size * Math.max(1, status.nodes.length);

/** @param {Api.Pool} pool @param {Api.Status} status */
export const use = (pool, status) =>
  `${number(pool.running)} of ${number(slots(pool, status))}` + (pool.waiting ? ` · ${number(pool.waiting)} waiting` : "");

/** @param {Api.Pool} pool @param {Api.Status} status */
export const meter = (pool, status) =>
  h("div.meter", { class: pool.waiting ? "warn" : "busy", "aria-hidden": "true" },
    h("span", { style: `width: ${Math.min(100, (100 * pool.running) / slots(pool, status))}%` }));
