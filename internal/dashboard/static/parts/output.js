// A run's output, followed as it comes.
import { stream } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { plural } from "../lib/text.js";
import { card, empty } from "./blocks.js";
import { unfinished } from "./status.js";

// Lines go into blocks, so that only the last block is redrawn. Above maxBlocks, the oldest are dropped.
const blockLines = 200;
const maxBlocks = 50;
const maxLineLength = 4000;
// ANSI escape sequences are shown escaped and in a faint colour, to keep the rest legible.
const escapes = /(\x1b\[[0-?]*[ -/]*[@-~])/;

const pane = () => document.querySelector(".output");

function line({ stream, line }) {
  const over = line.length - maxLineLength;
  const pieces = line.slice(0, maxLineLength).replace(/\r$/, "").split(escapes);
  return h("div.line", { "data-stream": stream },
    pieces.map((piece, i) => (i % 2 ? h("span.faint", {}, piece) : piece)),
    over > 0 && h("span.faint", {}, ` … and ${plural(over, "more character")}`));
}

// output follows the run at path. It calls changed with the record whenever there is more to show.
export function output(path, changed) {
  const blocks = [];
  let last = [];
  let dropped = 0;
  let reply = null;
  let following = null;
  let frame = 0;
  let atEnd = true;

  const block = (lines) => h("div", { key: dropped + blocks.length }, [...lines]);

  function add(more) {
    reply = more;
    for (const each of more.lines) {
      if (last.push(line(each)) < blockLines) continue;
      blocks.push(block(last));
      last = [];
      if (blocks.length > maxBlocks) {
        blocks.shift();
        dropped++;
      }
    }
    cancelAnimationFrame(frame);
    frame = requestAnimationFrame(() => changed(reply.run));
  }

  return {
    // follow does nothing while a stream is open, so each refresh can call it to reopen a broken one.
    follow(signal) {
      if (reply?.done || (following && !following.aborted)) return;
      following = signal;
      stream(`${path}/follow`, { from: reply?.next }, signal, add)
        .catch(() => {}) // The refresh reports an unreachable scheduler.
        .finally(() => following === signal && (following = null));
    },

    view(run) {
      const before = pane();
      atEnd = !before || before.scrollHeight - before.scrollTop - before.clientHeight < 8;
      const cut = dropped > 0 && `The first ${plural(dropped * blockLines, "line")} are left out`;
      const aside = h("span.muted", {}, [cut, unfinished(run) && "Live"].filter(Boolean).join(" · "));
      const newest = [...last, ...(reply?.open ?? []).map(line)];
      if (!blocks.length && !newest.length) return card("Output", aside, empty(reply?.done ? "There is no output." : "No output yet."));
      return card("Output", aside, h("div.output", { role: "log", "aria-label": "Output", tabindex: "0" }, blocks, block(newest)));
    },

    // drawn keeps the newest line in view, unless the reader has scrolled away from it.
    drawn() {
      if (atEnd) pane()?.scrollTo(0, pane().scrollHeight);
    },
  };
}
