// A lane for each job, with its records to the left of now and its upcoming times to the right.
import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { withParams, runLink } from "../lib/route.js";
import { plural } from "../lib/text.js";
import { clock, day, hour, minute, now, stamp, weekday } from "../lib/time.js";
import { heading, jobName, step, tabs } from "../parts/blocks.js";
import { searchBar, jobsQuery, noJobs, pager } from "../parts/browse.js";
import { describe, tone, unfinished } from "../parts/status.js";

/** @typedef {(start: string | Date | undefined, end?: string | Date) => string} Place Gives the style that places a mark. */

const limit = 25;
const perJob = 120;
const zooms = [
  { name: "5m", length: 5 * minute, tick: minute },
  { name: "1h", length: hour, tick: 10 * minute },
  { name: "6h", length: 6 * hour, tick: hour },
  { name: "24h", length: day, tick: 3 * hour },
  { name: "7d", length: 7 * day, tick: day },
];
const legend = [
  ["good", "Succeeded"], ["bad", "Failed"], ["busy", "Running"], ["warn", "Missed"],
  ["quiet", "Skipped or cancelled"], ["coming", "Upcoming"], ["more", "Too many to show"],
];

/** @param {URLSearchParams} params @returns {Page<Api.Timeline & {tick: number}>} */
export function timeline(params) {
  const zoom = zooms.find(({ name }) => name === params.get("span")) ?? zooms[2];
  // shift counts half spans from now.
  const shift = Math.max(-9999, Math.min(9999, parseInt(params.get("shift") ?? "") || 0));
  return {
    title: "Timeline",
    load() {
      const from = now() + (shift / 2 - 0.6) * zoom.length;
      const range = { from: new Date(from).toISOString(), until: new Date(from + zoom.length).toISOString() };
      return get("timeline", { ...jobsQuery(params, limit), ...range, per_job: perJob }).then((reply) => ({ ...reply, tick: zoom.tick }));
    },
    view: (reply) => [
      heading("Timeline", `${stamp(reply.from)} to ${stamp(reply.until)}`,
        h("div.buttons", {},
          tabs("Span", zooms.map(({ name }) => [name, withParams({ span: name, shift: null }), name === zoom.name])),
          h("div.buttons", {},
            step("Earlier", withParams({ shift: shift - 1 })),
            step("Now", shift !== 0 && withParams({ shift: null })),
            step("Later", withParams({ shift: shift + 1 }))))),
      searchBar(params),
      h("section.card", {}, reply.lanes.length ? lanes(reply) : noJobs(params), pager(params, limit, reply.lanes.length, reply)),
      h("ul.legend", { "aria-label": "Legend" }, legend.map(([kind, label]) => h("li", {}, h("span.mark", { class: kind }), label))),
    ],
  };
}

/** @param {Api.Timeline & {tick: number}} reply */
function lanes(reply) {
  const [from, until] = [Date.parse(reply.from), Date.parse(reply.until)];
  /** @param {string | Date | undefined} time */
  const percent = (time) => Math.max(0, Math.min(100, (100 * (new Date(time ?? from).getTime() - from)) / (until - from)));
  /** @type {Place} */
  const place = (start, end = start) => `left: ${percent(start)}%; width: ${percent(end) - percent(start)}%`;
  const present = percent(reply.now);
  return h("div.timeline", {},
    h("div.axis", { "aria-hidden": "true" },
      ticks(from, until, reply.tick).map((tick) => {
        const midnight = tick.getHours() + tick.getMinutes() === 0;
        const room = Math.abs(percent(tick) - present) > 11 && Math.abs(percent(tick) - 50) < 47.5;
        return h("div", { key: +tick, style: place(tick) }, room && h("span", {}, (midnight ? weekday : clock)(tick)));
      }),
      present > 0 && present < 100 && h("div.now", { key: "now", style: place(reply.now) }, h("span", {}, "Now"))),
    reply.lanes.map((each) => lane(each, reply, place)));
}

/**
 * ticks steps by the wall clock, so they stay round when the zone's offset changes.
 * @param {number} from @param {number} until @param {number} every
 */
function ticks(from, until, every) {
  const start = new Date(from);
  /** @type {Map<number, Date>} */
  const found = new Map();
  for (let minutes = 0; ; minutes += every / minute) {
    const tick = new Date(start.getFullYear(), start.getMonth(), start.getDate(), 0, minutes);
    if (+tick >= until) return [...found.values()];
    if (+tick > from) found.set(+tick, tick);
  }
}

/** @param {Api.Lane} lane @param {Api.Timeline} reply @param {Place} place */
function lane({ job, paused, failing, runs, coming, more_runs: moreRuns, more_coming: moreComing }, reply, place) {
  const failed = runs.filter((run) => tone(run.status) === "bad").length;
  const summary = `${plural(runs.length, "record")}, ${failed} failed, ${coming.length} upcoming`;
  // The list keeps the runs in progress, however old they are, so they do not show where it was cut.
  const oldest = runs.filter((run) => !unfinished(run)).at(-1) ?? runs.at(-1);
  /** @param {string | undefined} start @param {string | undefined} end */
  const more = (start, end) => h("span.mark.more", { style: place(start, end), title: "Too many to show: choose a shorter span" });
  return h("div.lane", { key: job },
    h("div.label", { title: job }, jobName(job), failing && h("span.tag.bad", {}, "Failing"), paused && h("span.tag", {}, "Paused")),
    h("div.track", { role: "img", "aria-label": summary },
      moreRuns && more(reply.from, oldest?.scheduled_at),
      moreComing && more(coming.at(-1), reply.until),
      coming.map((time) => h("span.mark.coming", { key: time, style: place(time), title: stamp(time) })),
      runs.map((run) => mark(run, reply, place))));
}

/** @param {Api.Run} run @param {Api.Timeline} reply @param {Place} place */
function mark(run, reply, place) {
  // A finished backfill is drawn at its scheduled time if that is visible, and so is a run that started after the visible range.
  const asScheduled = run.backfill && !unfinished(run) && Date.parse(run.scheduled_at ?? "") >= Date.parse(reply.from);
  const inSight = !asScheduled && Date.parse(run.started_at ?? "") < Date.parse(reply.until);
  const style = inSight ? place(run.started_at, run.finished_at ?? reply.now) : place(run.scheduled_at, run.last_at);
  const kind = { queued: "coming", retrying: "busy" }[run.status] ?? tone(run.status);
  return h("a.mark", { key: run.run, class: kind, href: runLink(run.run), tabindex: "-1", title: describe(run), style });
}
