// The first screen: what is wrong, what is running and what comes next.
import { h } from "../lib/dom.js";
import { link, runLink } from "../lib/route.js";
import { capital, number, plural } from "../lib/text.js";
import { relative, stamp } from "../lib/time.js";
import { card, empty, heading, jobName, note, when } from "../parts/blocks.js";
import { meter, use } from "../parts/pool.js";
import { badge, cause, icon, took, tone } from "../parts/status.js";

const maxRows = 8;

export const overview = () => ({ title: "Overview", view: (_, status) => view(status) });

function view(status) {
  const { counts } = status;
  const loaded = `config loaded ${relative(status.config.loaded_at)}`.replace("loaded now", "just loaded");
  return [
    heading(headline(status), `${plural(counts.jobs, "job")} · ${loaded}`),
    h("div.tiles", {}, ["failing", "overdue", "running", "queued", "paused"].map((name) => tile(name, counts[name]))),
    h("div.columns", {},
      h("div.stack", {},
        counts.failing > 0 && list("Failing", counts.failing, status.failing.map(failing)),
        counts.overdue > 0 && list("Overdue", counts.overdue, status.overdue.map(overdue)),
        counts.running > 0 && list("Running", counts.running, status.running.map((run) => running(run, status))),
        card("Next", h("a", { href: link("timeline") }, "Timeline"),
          status.next.length ? rows(status.next.map(next)) : empty("Nothing is scheduled."))),
      h("div.stack", {}, pools(status), nodes(status))),
  ];
}

function headline(status) {
  const { failing, overdue } = status.counts;
  const jobs = (n) => `${plural(n, "job")} ${n === 1 ? "is" : "are"}`;
  if (failing) return `${jobs(failing)} failing` + (overdue ? `, ${number(overdue)} overdue` : "");
  if (overdue) return `${jobs(overdue)} overdue`;
  if (status.standby || status.stopping || status.store_error) return "No job is being started";
  return "No job is failing or overdue";
}

const tile = (name, count) =>
  h("a.tile", { href: link("jobs", { only: name }), class: count ? tone(name) : "zero" },
    h("span", {}, icon(name), capital(name)), h("b", {}, number(count)));

const rows = (items) => h("ul.rows", {}, items.slice(0, maxRows));

const list = (title, count, items) =>
  card(title, count > maxRows && h("a", { href: link("jobs", { only: title.toLowerCase() }) }, `All ${number(count)}`), rows(items));

const row = (key, status, job, detail, end) =>
  h("li", { key }, icon(status), h("div.pair", {}, jobName(job), note(detail)), h("div.end", {}, end));

const failing = ({ job, last }) =>
  row(job, "failing", job, last && [last.trigger && `Trigger ${last.trigger}`, cause(last)].filter(Boolean).join(" · "),
    last && h("a", { href: runLink(last.run) }, `${capital(last.status)} `, when(last.finished_at)));

const overdue = ({ job, schedule, last_success_at: success }) =>
  row(job, "overdue", job, capital(schedule), success ? ["Succeeded ", when(success)] : "No success yet");

const running = (run, { nodes }) =>
  row(run.run, run.status, run.job,
    [run.attempt > 1 && `Attempt ${run.attempt}`, cause(run), nodes.length > 1 ? `On ${run.node}` : `Since ${stamp(run.started_at)}`].filter(Boolean).join(" · "),
    h("a", { href: runLink(run.run) }, run.status === "running" ? `Running for ${took(run)}` : capital(run.status)));

function next({ job, trigger, description, next_at: at, held, held_by: by }) {
  const key = JSON.stringify([job, trigger]);
  if (held) return row(key, "overdue", job, `Waiting: ${held}` + (by ? ` (${by})` : ""), ["Due ", when(at)]);
  return row(key, "queued", job, capital(description), when(at));
}

const pools = (status) =>
  card("Pools", h("a", { href: link("pools") }, "Details"),
    h("ul.rows", {}, status.pools.slice(0, maxRows).map((pool) =>
      h("li.pool", { key: pool.name }, h("div.name", {}, pool.name), h("div.end", {}, use(pool, status)), meter(pool, status)))));

const nodes = (status) =>
  card("Nodes", null, h("ul.rows", {}, status.nodes.map((node, i) =>
    h("li", { key: `${i} ${node.name}` },
      h("div", {}, h("span.name", {}, node.name), node.leader && h("span.tag", {}, "Leader"),
        node.file_differs && h("span.tag", {}, "File differs"), node.silent && h("span.tag", {}, "No heartbeat")),
      badge(node.ready ? "ready" : "not ready")))));
