// The pieces that pages are made of.
import { h } from "../lib/dom.js";
import { jobLink } from "../lib/route.js";
import { relative, stamp } from "../lib/time.js";
import { icon, tone } from "./status.js";

/** @param {Child} title @param {Child} [detail] @param {Child[]} beside */
export const heading = (title, detail, ...beside) =>
  h("div.heading", {}, h("div", {}, h("h1", {}, title), detail && h("p.muted", {}, detail)), beside);

/** @param {string} title @param {Child} aside @param {Child[]} content */
export const card = (title, aside, ...content) =>
  h("section.card", { key: title, "aria-label": title }, h("header", {}, h("h2", {}, title), aside), content);

/** @param {Child} text */
export const empty = (text) => h("p.empty", {}, text);

/**
 * notice is a highlighted message, in the colour of a status.
 * @param {string} status @param {Child} content
 */
export const notice = (status, content) => h("div.banner", { class: tone(status) }, icon(status), h("div.sentence", {}, content));

export const none = h("span.faint", {}, "–");

/** @param {string | undefined} time */
export const when = (time) => (time ? h("time", { datetime: time, title: stamp(time) }, relative(time)) : none);

/** @param {string} job */
export const jobName = (job) => h("a.name", { href: jobLink(job) }, job);

/** @param {string} job @param {string} partition */
export const partitionName = (job, partition) => h("a.partition", { href: jobLink(job, partition), title: "Partition" }, partition);

/**
 * subjectName links to a job, and to its partition if there is one.
 * @param {{job: string, partition?: string}} selected
 */
export const subjectName = ({ job, partition }) => (partition ? h("span", {}, jobName(job), partitionName(job, partition)) : jobName(job));

/**
 * note is a second line in a cell. It is truncated, and its tooltip has the full text.
 * @param {string | undefined} text
 */
export const note = (text) => text && h("div.note", { title: text }, text);

/**
 * @template Row
 * @param {Row[]} rows @param {(row: Row) => string} key @param {Column<Row>[]} columns
 */
export const table = (rows, key, columns) =>
  h("table", {},
    h("thead", {}, h("tr", {}, columns.map(({ head, width, kind }) =>
      h("th", { scope: "col", class: kind, style: width && `width: ${width}` }, head)))),
    h("tbody", {}, rows.map((row) =>
      h("tr", { key: key(row) }, columns.map(({ cell, kind }) => h("td", { class: kind }, cell(row) || none))))));

/**
 * facts lists the terms that have a value.
 * @param {Record<string, Child>} terms
 */
export const facts = (terms) =>
  h("dl.facts", {}, Object.entries(terms).map(([term, value]) =>
    value && h("div", { key: term }, h("dt", {}, term), h("dd", {}, value))));

/**
 * tabs takes choices of [label, address, whether it is selected].
 * @param {string} label @param {[string, string, boolean][]} choices
 */
export const tabs = (label, choices) =>
  h("nav.tabs", { "aria-label": label }, choices.map(([text, href, chosen]) =>
    h("a", { href, "aria-current": chosen && "true" }, text)));

/**
 * step is a link that looks like a button. Without an href it is disabled, but keeps its place and the focus.
 * @param {string} label @param {string | false | undefined} href
 */
export const step = (label, href) =>
  h("a.button", { href: href || null, role: "link", tabindex: href ? null : "-1", "aria-disabled": !href && "true" }, label);
