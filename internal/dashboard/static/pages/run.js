import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { runLink } from "../lib/route.js";
import { bytes } from "../lib/text.js";
import { second, span, stamp } from "../lib/time.js";
import { accessNote, action } from "../parts/actions.js";
import { card, facts, heading, notice, subjectName } from "../parts/blocks.js";
import { cancelRuns } from "../parts/cancel.js";
import { chainCard } from "../parts/chain.js";
import { exact } from "../parts/data.js";
import { inputValues } from "../parts/inputs.js";
import { message } from "../parts/message.js";
import { OutputPane } from "../parts/output.js";
import { progressCard } from "../parts/progress.js";
import { runAgain } from "../parts/start.js";
import { badge, cause, took, unfinished } from "../parts/status.js";

/**
 * @param {URLSearchParams} params @param {App} app
 * @returns {Page<{record: Api.Run, waiting: string, chain: Api.Chain | null}>}
 */
export function run(params, app) {
  /** @type {`runs/${string}`} */
  const path = `runs/${encodeURIComponent(params.get("run") ?? "")}`;
  const output = new OutputPane(path, app.draw);
  return {
    title: `Run ${params.get("run")}`,
    async load(signal) {
      const record = await get(path, {}, exact);
      output.follow(signal);
      const why = record.status === "queued" ? await get("why", { job: record.job, partition: record.partition, run: record.run }).catch(() => null) : null;
      const chain = await get("chain", { job: record.job, partition: record.partition, at: record.scheduled_at }).catch(() => null);
      return { record, waiting: why?.summary ?? "", chain };
    },
    view({ record, waiting, chain }, status) {
      // The stream's record is newer than the one that load fetched, once it has sent any.
      const run = unfinished(record) ? output.reply?.run ?? record : record;
      const explanation = run.status === "queued" && waiting ? message(waiting) : cause(run);
      return [
        heading([subjectName(run), badge(run.status)], ["Run ", h("code", {}, run.run)],
          unfinished(run) ? action("Cancel", status, () => cancelRuns(app, run.job, [run])) : action("Run again", status, () => runAgain(run))),
        accessNote(status),
        explanation && notice(run.status, explanation),
        h("section.card.across", { "aria-label": "Details" }, details(run)),
        run.status === "running" && progressCard(record),
        record.inputs && card("Inputs", null, facts(inputValues(record.inputs))),
        (record.parent_results ?? []).map((parent) => card(`Results of ${parent.job}`, null, values(parent.results))),
        run.results && card("Results", null, values(run.results)),
        output.view(run),
        chainCard(chain, run.job),
      ];
    },
    drawn: () => output.drawn(),
  };
}

/**
 * values lists results. It shows a placeholder for an empty value, which facts would leave out.
 * @param {Record<string, string>} results
 */
const values = (results) =>
  facts(Object.fromEntries(Object.entries(results).map(([name, value]) => [name, value || h("span.muted", {}, "empty")])));

/** @param {Api.Run} run */
function details(run) {
  // A rerun or a backfill is not late: it was requested after its scheduled time.
  const delay = run.rerun_of || run.backfill ? 0 : Date.parse(run.started_at ?? "") - Date.parse(run.scheduled_at ?? "");
  return facts({
    Scheduled: run.scheduled_at && stamp(run.scheduled_at),
    Started: run.started_at && [stamp(run.started_at), delay >= second && h("span.muted", {}, ` +${span(delay)}`)],
    Finished: run.started_at && run.finished_at && stamp(run.finished_at),
    Took: took(run),
    "CPU time": run.cpu_ms !== undefined && span(run.cpu_ms),
    "Peak memory": run.peak_memory_bytes !== undefined && bytes(run.peak_memory_bytes),
    Trigger: run.trigger,
    "Rerun of": run.rerun_of && h("a", { href: runLink(run.rerun_of) }, h("code", {}, run.rerun_of)),
    Backfill: run.backfill && "yes",
    Attempt: (run.attempt ?? 0) > 1 && run.attempt,
    Node: run.node,
    "Plugin version": run.plugin_version,
    Key: run.key,
    File: run.file,
  });
}
