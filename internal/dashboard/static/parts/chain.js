// A chain of jobs as a graph, with each job's outcome for one scheduled time. Parents are above their followers.
import { h } from "../lib/dom.js";
import { jobLink, runLink } from "../lib/route.js";
import { capital, number, subject } from "../lib/text.js";
import { stamp } from "../lib/time.js";
import { card } from "./blocks.js";
import { badge, cause, tone } from "./status.js";

/**
 * A Vertex is a place in a row of the graph. One without a job keeps room for an edge that passes through the row.
 * x is its centre, as a fraction of the graph's width.
 * @typedef {{job?: Api.ChainJob, row: number, x: number, edges: {from: Vertex, dashed: boolean}[]}} Vertex
 */

// The heights of a box and of the gap between two rows, in rem.
const boxHeight = 4.5;
const gap = 2.25;
/** @param {number} row */
const top = (row) => row * (boxHeight + gap);
// An edge that passes through a row needs less width than a box.
/** @param {Vertex} vertex */
const widthOf = (vertex) => (vertex.job ? 1 : 0.15);
/** @param {number[]} numbers */
const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);

/**
 * arrange puts each job in the row below its lowest parent.
 * @param {Api.ChainJob[]} jobs Each comes after its parents.
 */
function arrange(jobs) {
  /** @type {Vertex[][]} */
  const rows = [];
  /** @type {Map<string, Vertex>} */
  const byKey = new Map();
  /** @param {Vertex} vertex */
  function place(vertex) {
    rows[vertex.row] = [...(rows[vertex.row] ?? []), vertex];
    return vertex;
  }
  for (const job of jobs) {
    const edges = (job.after ?? []).flatMap(({ jobs: parents, statuses }) =>
      parents.map((key) => ({ from: /** @type {Vertex} */ (byKey.get(key)), dashed: !statuses.includes("succeeded") })));
    const row = Math.max(0, ...edges.map(({ from }) => from.row + 1));
    for (const edge of edges) {
      while (edge.from.row < row - 1) edge.from = place({ row: edge.from.row + 1, x: 0, edges: [{ ...edge }] });
    }
    byKey.set(job.job, place({ job, row, x: 0, edges }));
  }
  return rows;
}

/**
 * spread sets each vertex's x, and returns the width of the widest row in boxes. It sorts a row by
 * the mean position of the parents, so that few edges cross.
 * @param {Vertex[][]} rows
 */
function spread(rows) {
  const columns = Math.max(...rows.map((row) => sum(row.map(widthOf))));
  /** @param {Vertex} vertex */
  const parentsX = ({ edges }) => sum(edges.map(({ from }) => from.x)) / Math.max(1, edges.length);
  for (const row of rows) {
    row.sort((a, b) => parentsX(a) - parentsX(b));
    let left = (columns - sum(row.map(widthOf))) / 2;
    for (const vertex of row) {
      vertex.x = (left + widthOf(vertex) / 2) / columns;
      left += widthOf(vertex);
    }
  }
  return columns;
}

/** @param {Vertex} to */
const paths = (to) => to.edges.map(({ from, dashed }) => {
  const start = top(to.row) - gap;
  const middle = start + gap / 2;
  const curve = `M${from.x} ${start}C${from.x} ${middle} ${to.x} ${middle - gap / 4} ${to.x} ${top(to.row) - gap / 6}`;
  return h("path", { class: dashed && "dashed", d: `${curve}V${top(to.row) + (to.job ? 0 : boxHeight)}` });
});

/** @param {Api.After} after */
function describeTrigger({ jobs, mode, statuses, within }) {
  if (mode === "all") return `after all of ${jobs.join(", ")}` + (within ? `, within ${within}` : "");
  return `after ${jobs[0]}` + (statuses.join() === "succeeded" ? "" : ` ${statuses.join(" or ")}`);
}

/**
 * detail is the last line of a box.
 * @param {Api.ChainJob} job @param {string | undefined} at
 */
function detail({ record, statuses, incomplete, after = [] }, at) {
  const atLeast = incomplete ? "at least " : "";
  return [
    statuses && atLeast + Object.entries(statuses).map(([status, count]) => `${number(count)} ${status}`).join(", "),
    record?.count === 1 && record.scheduled_at !== at && `for ${stamp(record.scheduled_at)}`,
    record && !statuses && (record.error || cause(record)),
  ].filter(Boolean).join(" · ") || after.map(describeTrigger).join(", or ");
}

/** @param {Vertex} vertex @param {number} columns @param {Api.Chain} chain @param {string} current */
function box({ job, row, x, edges }, columns, chain, current) {
  if (!job) return null;
  const { record } = job;
  const line = detail(job, chain.at);
  const style = `top: ${top(row)}rem; height: ${boxHeight}rem; left: ${100 * x}%; width: calc(${100 / columns}% - 0.5rem)`;
  return h("li", {
    key: job.job, style, class: [record && tone(record.status), edges.length && "follower"].filter(Boolean).join(" "),
    "aria-current": job.job === current && "true", title: capital((job.after ?? []).map(describeTrigger).join(", or ")) || null,
  },
  h("a.name", { href: jobLink(job.job, job.partition), title: subject(job) }, subject(job)),
  record ? h("a", { href: runLink(record.run) }, badge(record.status)) : h("span.muted.small", {}, "No record"),
  h("span.muted", { title: line }, line));
}

/**
 * chainCard is left out for a job that is not in a chain.
 * @param {Api.Chain | null} chain @param {string} current The job to highlight.
 */
export function chainCard(chain, current) {
  if (!chain?.jobs.length) return null;
  const rows = arrange(chain.jobs);
  const columns = spread(rows);
  const height = top(rows.length) - gap;
  return card("Chain", h("span.muted", {}, chain.at ? `Scheduled for ${stamp(chain.at)}` : "Nothing has run yet"),
    h("div.chain", {},
      h("div", { style: `height: ${height}rem; min-width: ${8.5 * columns}rem; max-width: ${15 * columns}rem` },
        h("svg", { viewBox: `0 0 1 ${height}`, preserveAspectRatio: "none", "aria-hidden": "true" }, rows.flat().map(paths)),
        h("ul", {}, rows.flat().map((vertex) => box(vertex, columns, chain, current))))),
    chain.more && h("footer.muted", {}, `The chain has more jobs than these ${chain.jobs.length}. Open another job to see those near it.`));
}
