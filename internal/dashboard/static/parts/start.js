// The dialogs that start runs: run now, run again and backfill.
import { get, post, postOnce } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { link, runLink } from "../lib/route.js";
import { number, plural, subject } from "../lib/text.js";
import { day, fromWallClock, knownZone, now, second, stamp, wallClock } from "../lib/time.js";
import { dialog, field } from "./dialog.js";
import { declaredInputs, inputField, typedInputs } from "./inputs.js";
import { message } from "./message.js";

const safeToRepeat = "It is safe to try again: nothing will run twice.";
const maxPreviewRows = 200;

/** @param {string} label @param {string[]} triggers @param {string} emptyChoice */
const triggerSelect = (label, triggers, emptyChoice) =>
  h("label", {}, label, h("select", { name: "trigger" }, triggers.map((value) => h("option", { value }, value || emptyChoice))));

/**
 * dataChoice offers the triggers that have their own data. It offers "None" only if the job also has a trigger without data.
 * @param {Api.Trigger[]} triggers
 */
function dataChoice(triggers) {
  const labels = triggers.filter((each) => each.has_data).map((each) => each.trigger);
  if (!labels.length) return null;
  if (labels.length < triggers.length) labels.unshift("");
  return triggerSelect("With the data of the trigger", labels, "None");
}

/** @param {Api.Status} status @param {string} noun */
const pauseEffect = ({ access }, noun) =>
  h("p.muted", {}, `The ${noun} is paused. `, access === "admin" ? "This run starts anyway." : "This run waits until it is resumed.");

/** @param {Api.JobDetail} detail @param {Api.Status} status */
export function runNow(detail, status) {
  const { job, partition, partitions, triggers, paused } = detail;
  // The partition supplies the value of the input that names it.
  const supplied = partitions?.for_each || (partition && partitions?.partition_by);
  const inputs = declaredInputs(detail).filter(([name]) => name !== supplied);
  const runsAll = !partition && (partitions?.for_each || partitions?.each_node);
  dialog({
    title: `Run ${subject(detail)} now?`,
    confirm: "Run",
    noReply: safeToRepeat,
    content: [
      runsAll && h("p", {}, `This queues ${plural(partitions.count, "run")}, one for each partition. To run only one, open its page.`),
      paused && pauseEffect(status, partition ? "partition" : "job"),
      dataChoice(triggers),
      inputs.map(inputField),
    ],
    async submit(values) {
      const { run, runs } = await postOnce("trigger", { job, partition, inputs: typedInputs(inputs, values), trigger: values.trigger });
      location.hash = runs && runs.length > 1 ? link("history", { job }) : runLink(run);
    },
  });
}

/** @param {Api.Run} run */
export async function runAgain(run) {
  if (run.count > 1) return runRangeAgain(run);
  const [leftOut] = (await post("rerun", { run: run.run, dry_run: true })).left_out;
  const state = leftOut?.reason === "succeeded" ? "has already succeeded" : "is already queued or running";
  dialog({
    title: `Run ${subject(run)} again?`,
    confirm: leftOut ? "Run anyway" : "Run",
    noReply: safeToRepeat,
    content: [
      h("p", {}, `This repeats the work for ${stamp(run.scheduled_at)}, with the same trigger and inputs.`),
      leftOut && h("p", {}, `That work ${state}. `, leftOut.run !== run.run && h("a", { href: runLink(leftOut.run) }, "See the run")),
    ],
    async submit() {
      const reply = await postOnce("rerun", { run: run.run, again: Boolean(leftOut) });
      // If the work was left out, this opens the run that does it.
      location.hash = runLink([...reply.runs, ...reply.left_out][0].run);
    },
  });
}

/** @param {string} zone @param {number} from @param {number} until */
const rangeFields = (zone, from, until) => [
  field(`From (${zone})`, { type: "datetime-local", name: "from", step: 1, required: true, max: "9998-01-01T00:00", value: wallClock(from, zone) }),
  field(`Up to, but not including (${zone})`, { type: "datetime-local", name: "until", step: 1, required: true, max: "9998-01-01T00:00", value: wallClock(until, zone) }),
  h("label.check", {}, h("input", { type: "checkbox", name: "again" }), "Repeat successes too"),
];

/**
 * preview lists the scheduled times that would run. Its button queues them, and opens the job's history.
 * @param {{job: string, partition?: string, zone: string, times: {scheduled_at: string, partition?: string, trigger?: string}[],
 *   leftOut: Record<string, number>, queue: () => Promise<unknown>}} plan
 * leftOut counts the other times by their reason.
 * @returns {import("./dialog.js").Step}
 */
function preview({ job, partition, zone, times, leftOut, queue }) {
  const result = [
    h("strong", {}, times.length ? `${plural(times.length, "run")} will be queued.` : "There is nothing to run in this range."),
    Object.entries(leftOut).map(([reason, count]) => count > 0 && h("p.muted", {}, `${number(count)} left out: `, message(reason))),
    times.length > 0 && h("ul.list", { tabindex: "0", "aria-label": "Scheduled times" },
      times.slice(0, maxPreviewRows).map((time) =>
        h("li", {},
          h("code", {}, wallClock(time.scheduled_at, zone).replace("T", " ")),
          h("span.muted", {}, [time.partition, time.trigger].filter(Boolean).join(" · ")))),
      times.length > maxPreviewRows && h("li.muted", {}, `… and ${number(times.length - maxPreviewRows)} more`)),
  ];
  if (!times.length) return { result };
  return {
    result,
    confirm: `Queue ${plural(times.length, "run")}`,
    async submit() {
      await queue();
      location.hash = link("history", { job, partition });
    },
  };
}

/** @type {Record<string, string>} */
const leftOutReasons = { succeeded: "already succeeded", unfinished: "already queued or running" };

/**
 * runRangeAgain is for a record of several missed or skipped times.
 * @param {Api.Run} run
 */
async function runRangeAgain({ run, job, partition, scheduled_at: first = "", last_at: last = "" }) {
  const zone = knownZone((await get("job", { job })).timezone);
  dialog({
    title: `Run these times of ${subject({ job, partition })}?`,
    confirm: "Preview",
    noReply: safeToRepeat,
    content: rangeFields(zone, Date.parse(first), Date.parse(last) + second),
    async submit(values) {
      const request = { run, since: fromWallClock(values.from, zone), until: fromWallClock(values.until, zone), again: Boolean(values.again) };
      const plan = await post("rerun", { ...request, dry_run: true });
      /** @type {Record<string, number>} */
      const leftOut = {};
      for (const { reason = "", error } of plan.left_out) {
        const text = error ?? leftOutReasons[reason];
        leftOut[text] = (leftOut[text] ?? 0) + 1;
      }
      return preview({ job, partition, zone, times: plan.runs, leftOut, queue: () => postOnce("rerun", request) });
    },
  });
}

/** @param {Api.JobDetail} detail */
export function backfill({ job, partition, triggers, timezone }) {
  const zone = knownZone(timezone);
  const labels = triggers.filter((each) => each.timed).map((each) => each.trigger);
  dialog({
    title: `Backfill ${subject({ job, partition })}`,
    confirm: "Preview",
    content: [
      h("p.muted", {}, "A backfill runs the job for past scheduled times. It does not change the job's state."),
      labels.length > 1 && triggerSelect("Trigger", ["", ...labels], "All"),
      rangeFields(zone, now() - day, now()),
    ],
    async submit(values) {
      // The range ends no later than now, so that times that pass after the preview are not queued.
      const until = new Date(Math.min(fromWallClock(values.until, zone).getTime(), now()));
      const request = { job, partition, trigger: values.trigger, from: fromWallClock(values.from, zone), until, again: Boolean(values.again) };
      const plan = await post("backfill", { ...request, dry_run: true });
      const leftOut = { [leftOutReasons.succeeded]: plan.succeeded, [leftOutReasons.unfinished]: plan.unfinished };
      return preview({ job, partition, zone, times: plan.times, leftOut, queue: () => post("backfill", request) });
    },
  });
}
