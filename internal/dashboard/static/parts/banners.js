// What is wrong with the scheduler as a whole, at the top of every page.
import { ApiError } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { link } from "../lib/route.js";
import { capital, plural } from "../lib/text.js";
import { stamp } from "../lib/time.js";
import { action, change } from "./actions.js";
import { terms } from "./maintenance.js";
import { message } from "./message.js";
import { icon, tone } from "./status.js";

const maxErrors = 100;

/** @param {string} status @param {string} title @param {Child} text @param {{list?: Child, button?: Child}} extras */
const banner = (status, title, text, { list, button } = {}) =>
  h("div.banner", { key: title, class: tone(status), role: "alert" },
    icon(status), h("div", {}, h("strong", {}, title), " ", typeof text === "string" ? message(text) : text, list), button);

/** @param {Api.Status | null} status @param {unknown} unreachable @param {App} app */
export const banners = (status, unreachable, app) => [
  Boolean(unreachable) && noAnswer(unreachable, status),
  status && schedulerBanners(status, app),
];

/** @param {Api.Status} status @param {App} app */
const schedulerBanners = (status, app) => [
  status.store_error && banner("failed", "The store cannot be written.", `No jobs can start until it can: ${status.store_error}`),
  status.blocked && banner("failed", "Due runs cannot start.", `Cause: ${status.blocked}`),
  status.prune_error && banner("failed", "History cannot be pruned.", `The store keeps growing: ${status.prune_error}`),
  status.config.rejected && rejection(status.config.rejected),
  status.config.rejected_plugins?.map(rejectedPlugin),
  status.orphaned.length > 0 && orphans(status.orphaned),
  status.stopping && banner("standby", "The scheduler is stopping.", "It starts no new runs."),
  status.standby && !status.stopping && standby(status, app),
];

/** @param {Api.Status} status @param {App} app */
const standby = (status, app) =>
  banner("standby", "The scheduler is on standby.", ["Scheduled times that pass become late.", h("div", {}, terms(status.standby_until, status.standby_reason))], {
    button: !status.scope && action("Leave standby", status, () => change(app, "standby", { off: true })),
  });

/** @param {unknown} error @param {Api.Status | null} status */
function noAnswer(error, status) {
  const stale = status ? `This page shows data from ${stamp(status.now)}, and keeps retrying.` : "This page keeps retrying.";
  if (error instanceof ApiError) return banner("failed", "The scheduler cannot answer.", `${capital(error.message)} · ${stale}`);
  return banner("failed", "The scheduler cannot be reached.", stale);
}

/** @param {Api.Orphans[]} jobs */
const orphans = (jobs) =>
  banner("failed", "Work that was added at run time cannot run.", "Undo the change to the config. For a renamed job, add renamed_from.", {
    list: h("ul", { tabindex: "0", "aria-label": "Jobs" }, jobs.map(({ job, requests, triggers, error }) =>
      h("li", {}, h("a", { href: link("job", { job }) }, job),
        `: ${plural(requests, "queued request")} and ${plural(triggers, "added trigger")}; `, message(error)))),
  });

/** @param {Api.Rejection} rejection */
function rejection({ since, errors }) {
  const more = errors.length - maxErrors;
  return banner("failed", "The config on disk is rejected.", `Since ${stamp(since)}. The last good config is still active.`, {
    list: h("ul", { tabindex: "0", "aria-label": "Errors" },
      errors.slice(0, maxErrors).map((problem) => h("li", {}, message(problem.message))),
      more > 0 && h("li", {}, `${plural(more, "more error")}, which sidereal check lists`)),
  });
}

/** @param {Api.RejectedPlugin} plugin */
function rejectedPlugin({ name, since, error, older_active }) {
  const result = older_active ? "Its old version is still in use." : "It cannot run any job.";
  return banner("failed", `The plugin ${name} is rejected.`, `Since ${stamp(since)}. ${result}`, {
    list: h("ul", { tabindex: "0", "aria-label": "Errors" }, error.split("\n").slice(0, maxErrors).map((line) => h("li", {}, message(line)))),
  });
}
