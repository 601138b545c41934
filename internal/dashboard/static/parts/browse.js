// Controls for searching, filtering and paging. The scheduler does the work, so the browser holds only one page of rows.
import { h } from "../lib/dom.js";
import { withParams } from "../lib/route.js";
import { capital, number } from "../lib/text.js";
import { empty, step, tabs } from "./blocks.js";

const filters = ["", "failing", "overdue", "running", "queued", "paused"];

// The URL has the cursor of every page so far, so that Previous can go back.
export const jobsQuery = (params, limit) =>
  ({ search: params.get("search")?.trim(), only: params.get("only"), after: params.getAll("after").at(-1), limit });

export function searchBar(params) {
  const only = params.get("only") ?? "";
  const oninput = ({ target }) => location.replace(withParams({ search: target.value, after: null }));
  return h("div.toolbar", {},
    h("input", {
      type: "search", name: "search", placeholder: "Search jobs", "aria-label": "Search jobs", "aria-keyshortcuts": "/",
      autocomplete: "off", spellcheck: "false", value: params.get("search"), oninput,
    }),
    tabs("Condition", filters.map((name) => [capital(name || "all"), withParams({ only: name, after: null }), name === only])));
}

export const noJobs = (params) => empty(params.get("search") || params.get("only") ? "No job matches." : "There are no jobs.");

export function pageButtons(params, cursor, next, back, on) {
  const trail = params.getAll(cursor);
  return (trail.length > 0 || next) && h("nav.buttons", { "aria-label": "Pages" },
    step(back, trail.length > 0 && withParams({ [cursor]: trail.slice(0, -1) })),
    step(on, next && withParams({ [cursor]: [...trail, next] })));
}

export function pager(params, limit, rows, { total, next }) {
  const skipped = params.getAll("after").length * limit;
  return (rows > 0 || skipped > 0) && h("footer", {},
    h("span.muted", { role: "status" }, rows > 0 && `${number(skipped + 1)}–${number(skipped + rows)} of ${number(total)}`),
    pageButtons(params, "after", next, "Previous", "Next"));
}
