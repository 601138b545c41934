// The progress that a run has reported.
import { h } from "../lib/dom.js";
import { number } from "../lib/text.js";
import { card } from "./blocks.js";

/** @param {Api.RunProgress} progress */
const percent = ({ done, total = 0 }) => Math.max(0, Math.min(100, Math.floor((100 * done) / total)));

/** @param {Api.RunProgress} progress */
function amount(progress) {
  const { done, total } = progress;
  if (total) return `${number(done)} of ${number(total)} (${percent(progress)}%)`;
  return done ? `${number(done)} done` : "";
}

/**
 * progressText is empty if the run has reported nothing.
 * @param {Api.Run} run
 */
export const progressText = ({ progress }) => (progress ? [amount(progress), progress.message].filter(Boolean).join(" · ") : "");

/** @param {Api.Run} run */
export const progressCard = ({ progress }) =>
  progress && card("Progress", h("span.muted", {}, amount(progress)),
    Boolean(progress.total || progress.message) && h("div.body", {},
      progress.total && h("div.meter.busy", { role: "progressbar", "aria-label": "Progress", "aria-valuenow": percent(progress) },
        h("span", { style: `width: ${percent(progress)}%` })),
      progress.message && h("p", {}, progress.message)));
