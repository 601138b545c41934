// A run's output, followed as it comes. Only a part of a long output is in the page at a time, but a search covers all of it.
import { followOutput, get } from "../lib/api.js";
import { find, h } from "../lib/dom.js";
import { OutputLog } from "../lib/outputlog.js";
import { number, plural } from "../lib/text.js";
import { button } from "./actions.js";
import { card, empty } from "./blocks.js";
import { unfinished } from "./status.js";

/** @typedef {import("../lib/outputlog.js").Row} Row */

// The pane starts with pageRows rows. New output extends it to maxRows while the reader looks at an earlier line.
const pageRows = 1000;
const maxRows = 5000;

/** @param {Row} row @param {RegExp | null} pattern @param {string} [highlight] */
function renderRow(row, pattern, highlight) {
  if (row.omitted) return h("div.line.gap", { key: row.number }, `${plural(row.omitted, "line")} not kept`);
  /** @param {string} text */
  const marked = (text) => (pattern ? text.split(pattern).map((piece, i) => (i % 2 ? h("mark", {}, piece) : piece)) : text);
  return h("div.line", { key: row.number, class: highlight, "data-stream": row.stream, "data-number": row.number },
    row.spans.map(({ text, classes }) => (classes ? h("span", { class: classes }, marked(text)) : marked(text))));
}

/** @param {Api.Run} run */
async function download(run) {
  const output = await get(`runs/${run.run}/output`);
  const lines = [...output.lines, ...(output.open ?? [])];
  const anchor = document.createElement("a");
  anchor.href = URL.createObjectURL(new Blob(lines.map(({ line }) => `${line}\n`), { type: "text/plain" }));
  anchor.download = `${run.job.replace(/[^\p{L}\p{N}_-]+/gu, "-")}-${run.run}.log`;
  anchor.click();
  URL.revokeObjectURL(anchor.href);
}

export class OutputPane {
  log = new OutputLog();
  /** @type {Api.Output | null} */
  reply = null;
  /** @type {AbortSignal | null} The signal of the open stream. */
  following = null;
  frame = 0;

  // The pane shows the rows from the position first up to last, which is Infinity while it shows the end.
  first = 0;
  last = Infinity;
  /** @type {number | null} The position to scroll to after the next render. Infinity is the end. */
  scrollTarget = null;
  /** @type {number | null} The position of the line that the run's error quotes. */
  cause = null;

  /** @type {RegExp | null} */
  pattern = null;
  /** @type {number[]} */
  matches = [];
  matchIndex = 0;

  /** @param {string} path The run's path in the API. @param {() => void} draw */
  constructor(path, draw) {
    this.path = path;
    this.draw = draw;
  }

  /**
   * follow does nothing while a stream is open, so each refresh can call it to reopen a broken one.
   * @param {AbortSignal} signal
   */
  follow(signal) {
    if (this.reply?.done || (this.following && !this.following.aborted)) return;
    this.following = signal;
    followOutput(`${this.path}/follow`, { from: this.reply?.next }, signal, (reply) => this.add(reply))
      .catch(() => {}) // The refresh reports an unreachable scheduler.
      .finally(() => {
        if (this.following === signal) this.following = null;
      });
  }

  /** @param {Api.Output} reply */
  add(reply) {
    this.reply = reply;
    this.log.add(reply);
    if (this.pattern) this.matches = this.log.search(this.pattern);
    if (reply.done && reply.run.error) this.cause = this.log.quotedIn(reply.run.error);
    if (this.cause !== null && this.isAtEnd()) this.moveTo(this.cause);
    cancelAnimationFrame(this.frame);
    this.frame = requestAnimationFrame(this.draw);
  }

  isAtEnd() {
    if (this.scrollTarget !== null) return this.scrollTarget === Infinity;
    const pane = find(".output");
    return !pane || (this.last === Infinity && pane.scrollHeight - pane.scrollTop - pane.clientHeight < 8);
  }

  /** @param {number} position */
  moveTo(position) {
    this.first = Math.min(position - pageRows / 2, this.log.end - pageRows);
    this.last = Math.max(this.first, this.log.dropped) + pageRows;
    if (this.last >= this.log.end) this.last = Infinity;
    this.scrollTarget = position;
  }

  /** @param {number} position */
  show(position) {
    this.moveTo(position);
    this.draw();
  }

  /** @param {string} text */
  search(text) {
    this.pattern = text ? new RegExp(`(${text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")})`, "i") : null;
    this.matches = this.pattern ? this.log.search(this.pattern) : [];
    this.matchIndex = 0;
    this.stepMatch(0);
  }

  /** @param {number} step */
  stepMatch(step) {
    const count = this.matches.length;
    if (count > 0) {
      this.matchIndex = (this.matchIndex + step + count) % count;
      this.moveTo(this.matches[this.matchIndex]);
    }
    this.draw();
  }

  /** @param {Api.Run} run */
  view(run) {
    const live = unfinished(run) && h("span.muted", {}, "Live");
    if (this.log.end + this.log.open.length === 0) return card("Output", live, empty(this.reply?.done ? "There is no output." : "No output yet."));
    if (this.isAtEnd()) this.moveTo(Infinity);
    this.first = Math.max(this.first, this.log.dropped);
    if (this.last === Infinity && this.log.end - this.first > maxRows) this.last = this.first + maxRows;
    this.last = Math.max(this.last, this.first + pageRows);
    if (this.last >= this.log.end) this.last = Infinity;
    return card("Output", live, this.toolbar(run),
      h("div.output", { role: "log", "aria-label": "Output", tabindex: "0", style: `--digits: ${String(this.log.printed + 3).length}` }, this.rows()));
  }

  /** @param {Api.Run} run */
  toolbar(run) {
    const { cause, matches } = this;
    /** @param {string} label @param {() => void} onclick */
    const move = (label, onclick) => h("button", { type: "button", "data-repeatable": true, onclick }, label);
    return h("div.toolbar.tools", {},
      h("div.buttons", {},
        h("input", {
          type: "search", placeholder: "Search output", "aria-label": "Search output", "aria-keyshortcuts": "/", autocomplete: "off", spellcheck: "false",
          oninput: ({ target }) => this.search(target.value),
          onkeydown: (event) => {
            if (event.key === "Enter") this.stepMatch(event.shiftKey ? -1 : 1);
          },
        }),
        matches.length > 1 && [move("Previous", () => this.stepMatch(-1)), move("Next", () => this.stepMatch(1))],
        this.pattern && h("span.muted", { key: "count", role: "status" }, matches.length ? `${number(this.matchIndex + 1)} of ${number(matches.length)}` : "No match")),
      h("div.buttons", {},
        cause !== null && move("Cause", () => this.show(cause)),
        move("Start", () => this.show(this.log.dropped)),
        move("End", () => this.show(Infinity)),
        button("Download", () => download(run))));
  }

  rows() {
    const { log, first, last } = this;
    const rows = log.rows.slice(first - log.dropped, last - log.dropped);
    const earlier = (rows[0]?.number ?? 1) - 1;
    const later = last === Infinity ? 0 : log.printed - log.rows[last - log.dropped].number + 1;
    const match = this.matches[this.matchIndex];
    /** @param {number} position */
    const highlight = (position) => (position === match ? "match" : position === this.cause ? "cause" : undefined);
    /** @param {string} key @param {string} label @param {number} position */
    const more = (key, label, position) => h("button.more", { key, type: "button", onclick: () => this.show(position) }, label);
    return [
      earlier > 0 && (first > log.dropped
        ? more("earlier", plural(earlier, "earlier line"), first)
        : h("div.line.gap", { key: "dropped" }, `${plural(earlier, "earlier line")} not shown`)),
      rows.map((row, i) => renderRow(row, this.pattern, highlight(first + i))),
      later > 0 ? more("later", plural(later, "later line"), last) : log.open.map((row) => renderRow(row, this.pattern)),
    ];
  }

  drawn() {
    const pane = find(".output");
    if (!pane || this.scrollTarget === null) return;
    const row = this.log.rows[this.scrollTarget - this.log.dropped];
    const line = row && find(`.line[data-number="${row.number}"]`);
    if (this.scrollTarget === Infinity) pane.scrollTop = pane.scrollHeight;
    else pane.scrollTop = line ? line.offsetTop - pane.clientHeight / 2 : pane.scrollHeight / 2;
    this.scrollTarget = null;
  }
}
