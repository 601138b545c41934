// Controls for searching, filtering and paging. The scheduler does the work, so the browser holds only one page of rows.
import { h } from "../lib/dom.js";
import { withParams } from "../lib/route.js";
import { capital, number } from "../lib/text.js";
import { empty, step, tabs } from "./blocks.js";

const filters = ["", "failing", "overdue", "running", "queued", "paused"];

/**
 * The URL has the cursor of every page so far, so that Previous can go back.
 * @param {URLSearchParams} params @param {number} limit
 */
export const jobsQuery = (params, limit) =>
  ({ search: params.get("search")?.trim(), only: params.get("only"), after: params.getAll("after").at(-1), limit });

/** @param {URLSearchParams} params */
export function searchBar(params) {
  const only = params.get("only") ?? "";
  /** @type {Props["oninput"]} */
  const oninput = ({ target }) => location.replace(withParams({ search: target.value, after: null }));
  return h("div.toolbar", {},
    h("input", {
      type: "search", name: "search", placeholder: "Search jobs", "aria-label": "Search jobs", "aria-keyshortcuts": "/",
      autocomplete: "off", spellcheck: "false", value: params.get("search"), oninput,
    }),
    tabs("Condition", filters.map((name) => [capital(name || "all"), withParams({ only: name, after: null }), name === only])));
}

/** @param {URLSearchParams} params */
export const noJobs = (params) => empty(params.get("search") || params.get("only") ? "No job matches." : "There are no jobs.");

/** @param {URLSearchParams} params @param {string} cursor @param {string | undefined} next @param {string} back @param {string} on */
function pageButtons(params, cursor, next, back, on) {
  const trail = params.getAll(cursor);
  return (trail.length > 0 || next) && h("nav.buttons", { "aria-label": "Pages" },
    step(back, trail.length > 0 && withParams({ [cursor]: trail.slice(0, -1) })),
    step(on, next && withParams({ [cursor]: [...trail, next] })));
}

/**
 * pageFooter is for a list that has the newest entry first.
 * @param {URLSearchParams} params @param {string} cursor @param {string | undefined} next
 */
export const pageFooter = (params, cursor, next) => buttonsFooter(pageButtons(params, cursor, next, "Newer", "Older"));

/** @param {Child} buttons */
const buttonsFooter = (buttons) => buttons && h("footer", {}, h("span", {}), buttons);

/** @param {URLSearchParams} params @param {number} limit @param {number} rows @param {{total: number, next?: string}} page */
export function pager(params, limit, rows, { total, next }) {
  const skipped = params.getAll("after").length * limit;
  return (rows > 0 || skipped > 0) && h("footer", {},
    h("span.muted", { role: "status" }, rows > 0 && `${number(skipped + 1)}–${number(skipped + rows)} of ${number(total)}`),
    pageButtons(params, "after", next, "Previous", "Next"));
}

/**
 * A CardList is a searchable list inside a card. A page can have several, so each names its own URL parameters.
 * @typedef {{noun: string, search: string, cursor: string}} CardList
 */

/** @param {CardList} list @param {string} placeholder @param {URLSearchParams} params */
export const cardSearch = ({ noun, search, cursor }, placeholder, params) =>
  h("div.search", {}, h("input", {
    type: "search", name: search, placeholder, "aria-label": `Search ${noun}s`, autocomplete: "off", spellcheck: "false", value: params.get(search),
    oninput: ({ target }) => location.replace(withParams({ [search]: target.value, [cursor]: null })),
  }));

/**
 * noRows explains an empty page. The scheduler reads a limited number of rows for a page, so a later page may have matches.
 * @param {CardList} list @param {URLSearchParams} params @param {string | undefined} next
 */
export function noRows({ noun, search, cursor }, params, next) {
  if (next) return empty(`No ${noun} has matched yet. Next continues the search.`);
  if (params.has(cursor)) return empty(`There are no more ${noun}s.`);
  return empty(params.get(search) ? `No ${noun} matches.` : `There are no ${noun}s.`);
}

/** @param {CardList} list @param {URLSearchParams} params @param {string | undefined} next */
export const cardPager = ({ cursor }, params, next) => buttonsFooter(pageButtons(params, cursor, next, "Previous", "Next"));
