// The lines of a run's output that the page has received.
import { parseLine } from "./terminal.js";

/**
 * A Row is a line, or a mark where `omitted` lines were not kept. Its number counts the lines as they were printed.
 * @typedef {{number: number, stream: string, text: string, spans: import("./terminal.js").Span[], omitted: number}} Row
 */

// A finished run's output is far below this size, so only a page that follows a run for a long time drops rows.
const maxSize = 32_000_000;
const rowOverhead = 50;
// The scheduler splits a line into pieces of at least this many bytes.
const splitLineBytes = 65_533;
// An error quotes this many characters of a line.
const quotedLength = 200;

/** @param {Row} row */
const sizeOf = (row) => row.text.length + rowOverhead;

export class OutputLog {
  /** @type {Row[]} */
  rows = [];
  /** @type {Row[]} The lines that have no newline yet. */
  open = [];
  // dropped counts the rows that were removed from the start. A row's position is dropped plus its index.
  dropped = 0;
  printed = 0;
  size = 0;
  /** @type {Record<string, import("./terminal.js").Style>} The current style of each stream. */
  styles = {};
  /** @type {Api.Line | null} The last line, if it is a piece of a progress bar that continues. */
  splitBar = null;

  get end() {
    return this.dropped + this.rows.length;
  }

  /** @param {Api.Output} output */
  add({ lines, open = [] }) {
    for (const line of lines) this.addLine(line);
    this.open = open.map((line, i) => this.parse(line, this.printed + 1 + i).row);
    let count = 0;
    while (this.size > maxSize) this.size -= sizeOf(this.rows[count++]);
    this.rows.splice(0, count);
    this.dropped += count;
  }

  /** @param {Api.Line} line */
  addLine(line) {
    // The pieces of a progress bar are one line.
    const replaced = this.splitBar?.stream === line.stream && this.rows.pop();
    if (replaced) {
      this.size -= sizeOf(replaced);
      this.printed--;
    }
    const { row, style } = this.parse(line, this.printed + 1);
    this.rows.push(row);
    this.size += sizeOf(row);
    this.printed += line.omitted ?? 1;
    this.styles[line.stream] = style;
    const isSplitBar = line.line.includes("\r") && new TextEncoder().encode(line.line).length >= splitLineBytes;
    this.splitBar = isSplitBar ? line : null;
  }

  /** @param {Api.Line} line @param {number} number */
  parse({ stream, line, omitted = 0 }, number) {
    const before = this.splitBar?.stream === stream ? this.splitBar.line : "";
    const { spans, style } = parseLine(before + line, this.styles[stream] ?? {});
    const text = omitted ? "" : spans.map((span) => span.text).join("");
    return { row: { number, stream, text, spans, omitted }, style };
  }

  /**
   * search returns the positions of the rows that match.
   * @param {RegExp} pattern
   */
  search(pattern) {
    return this.rows.flatMap((row, i) => (pattern.test(row.text) ? [this.dropped + i] : []));
  }

  /**
   * quotedIn returns the position of the line that a run's error quotes, or null.
   * @param {string} error
   */
  quotedIn(error) {
    for (const stream of ["stderr", "stdout"]) {
      for (let i = this.rows.length - 1; i >= 0; i--) {
        if (this.rows[i].stream !== stream) continue;
        const text = this.rows[i].text.trim().replace(/\s+/g, " ");
        const quote = text.length > quotedLength ? `${[...text].slice(0, quotedLength).join("")}…` : text;
        if (quote && error.endsWith(`: ${quote}`)) return this.dropped + i;
      }
    }
    return null;
  }
}
