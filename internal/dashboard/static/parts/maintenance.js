// Pauses and standby, with a duration and a reason.
import { h } from "../lib/dom.js";
import { subject } from "../lib/text.js";
import { stamp } from "../lib/time.js";
import { change } from "./actions.js";
import { dialog, field } from "./dialog.js";

/** @param {string} withoutDuration */
const fields = (withoutDuration) => [
  field("Duration", { name: "for", placeholder: "2h" }, `Such as 30m, 2h or 1d. Without one, it lasts until ${withoutDuration}.`),
  field("Reason", { name: "reason", maxlength: 500 }),
];

/** @param {Record<string, string>} values */
const request = (values) => ({ for: values.for.trim(), reason: values.reason.trim() });

/** @param {App} app @param {Api.Job} selected */
export const pauseFor = (app, { job, partition }) =>
  dialog({
    title: `Pause ${subject({ job, partition })}?`,
    confirm: "Pause",
    content: [h("p.muted", {}, "Its scheduled times are skipped while it is paused."), fields(`you resume the ${partition ? "partition" : "job"}`)],
    submit: (values) => change(app, "pause", { job, partition, ...request(values) }),
  });

/** @param {App} app */
export const enterStandby = (app) =>
  dialog({
    title: "Put the scheduler on standby?",
    confirm: "Enter standby",
    content: [h("p.muted", {}, "No jobs start during standby. Runs in progress continue."), fields("you end it or the scheduler restarts")],
    submit: (values) => change(app, "standby", request(values)),
  });

/**
 * terms describes the end and the reason of a pause or standby. It is empty if there is neither.
 * @param {string | undefined} until @param {string | undefined} reason
 */
export const terms = (until, reason) => [until && `Until ${stamp(until)}`, reason].filter(Boolean).join(" · ");
