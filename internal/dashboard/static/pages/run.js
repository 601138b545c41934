import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { span, stamp } from "../lib/time.js";
import { action, cancel, readOnlyNote, runNow } from "../parts/actions.js";
import { card, facts, heading, jobName } from "../parts/blocks.js";
import { output } from "../parts/output.js";
import { badge, cause, icon, tone, took, unfinished } from "../parts/status.js";

export function run(params, app) {
  const path = `runs/${encodeURIComponent(params.get("run"))}`;
  // The stream's record is newer than the one that load fetched, once it has sent any.
  let latest = null;
  const lines = output(path, (record) => {
    latest = record;
    app.draw();
  });
  return {
    title: `Run ${params.get("run")}`,
    async load(signal) {
      const record = await get(path);
      lines.follow(signal);
      return record;
    },
    view: (record, status) => view(unfinished(record) ? latest ?? record : record, lines, status, app),
    drawn: lines.drawn,
  };
}

function view(run, lines, status, app) {
  const again = async () => runNow(await get("job", { job: run.job }), run);
  const why = cause(run);
  return [
    heading([jobName(run.job), badge(run.status)], ["Run ", h("code", {}, run.run)],
      unfinished(run)
        ? action("Cancel", status, () => cancel(app, `Cancel this run of ${run.job}?`, { run: run.run }))
        : action("Run again", status, again)),
    readOnlyNote(status),
    why && h("div.banner", { class: tone(run.status) }, icon(run.status), h("div.sentence", {}, why)),
    h("section.card.across", { "aria-label": "Details" }, details(run)),
    run.inputs && card("Inputs", null, facts(run.inputs)),
    lines.view(run),
  ];
}

function details(run) {
  const wait = Date.parse(run.started_at) - Date.parse(run.scheduled_at);
  return facts({
    Scheduled: run.scheduled_at && stamp(run.scheduled_at),
    Started: run.started_at && [stamp(run.started_at), wait >= 1000 && h("span.muted", {}, ` +${span(wait)}`)],
    Finished: run.started_at && run.finished_at && stamp(run.finished_at),
    Took: took(run),
    Trigger: run.trigger,
    Backfill: run.backfill && "yes",
    Attempt: run.attempt > 1 && run.attempt,
    Node: run.node,
    Key: run.key,
    File: run.file,
  });
}
