// A bar for each of a job's latest runs, whose height is the run's duration.
import { h } from "../lib/dom.js";
import { runLink } from "../lib/route.js";
import { plural } from "../lib/text.js";
import { day, hour, minute, second, span, stamp } from "../lib/time.js";
import { card, empty } from "./blocks.js";
import { describe, elapsed, icon, tone } from "./status.js";

// Possible maximums of the scale. Half of each is also a round number.
const tops = [
  ...[10, 20, 50, 100, 200, 500],
  ...[second, minute].flatMap((unit) => [1, 2, 4, 6, 10, 20, 30, 40].map((n) => n * unit)),
  ...[1, 2, 4, 6, 12].map((n) => n * hour),
];

/** @param {Api.Run[]} newestFirst */
export function durations(newestFirst) {
  const runs = newestFirst.filter((run) => run.finished_at).reverse();
  if (!runs.length) return card("Duration", null, empty("No run has finished yet."));
  const sorted = runs.map(elapsed).sort((a, b) => a - b);
  const longest = sorted[sorted.length - 1];
  const median = (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
  const top = tops.find((ms) => ms >= longest) ?? Math.ceil(longest / day) * day;
  const summary = `${plural(runs.length, "run")} · median ${span(median)} · longest ${span(longest)}`;
  return card("Duration", h("span.muted", {}, summary),
    h("div.chart", { role: "img", "aria-label": summary },
      h("div.scale", {}, [span(top), span(top / 2), "0"].map((label) => h("span", {}, label))),
      h("div.bars", {}, runs.map((run) => bar(run, top))),
      h("div.since", {}, `Since ${stamp(runs[0].started_at)}`)));
}

/** @param {Api.Run} run @param {number} top */
const bar = (run, top) =>
  h("a", { key: run.run, href: runLink(run.run), title: describe(run), tabindex: "-1", class: tone(run.status) },
    run.status !== "succeeded" && icon(run.status),
    h("span", { style: `height: ${(100 * elapsed(run)) / top}%` }));
