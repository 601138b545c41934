// Turns a line of terminal output into styled text. Only colours, bold, italics and underlines
// are kept. Backgrounds, hidden text, links and cursor movements are dropped, so they cannot hide a line.

/** @typedef {{colour?: string, bold?: boolean, italic?: boolean, underline?: boolean}} Style */
/** @typedef {{text: string, classes: string}} Span */

// This matches a carriage return or an escape sequence: OSC (titles and links), CSI (styles and cursor movements), or a short form.
const controls = /(\r|\x1b(?:\][^\x07\x1b]*(?:\x07|\x1b\\)|\[[0-?]*[ -/]*[@-~]|[ -/]*[0-~]))/;
const setsStyle = /^\x1b\[([\d;:]*)m$/;
const returnsToStart = /^(\r|\x1b\[[01]?G)$/;

// The index has a bit for each of red, green and blue. Black and white get colours that are legible in both themes.
const colours = ["grey", "red", "green", "yellow", "blue", "magenta", "cyan", undefined];

/** @param {number[]} levels The levels of red, green and blue. */
function nearestColour(levels) {
  const half = Math.max(...levels) / 2;
  return colours[levels.reduce((index, level, i) => (level > half ? index + 2 ** i : index), 0)];
}

/** @param {number} n A colour of the 256-colour palette: 16 basic colours, a 6×6×6 cube, and greys. */
function paletteColour(n) {
  if (n < 16) return colours[n % 8];
  if (n >= 232) return "grey";
  return nearestColour([36, 6, 1].map((step) => Math.floor((n - 16) / step) % 6));
}

/** @type {Record<number, Style>} */
const styleCodes = {
  1: { bold: true }, 3: { italic: true }, 4: { underline: true },
  22: { bold: false }, 23: { italic: false }, 24: { underline: false }, 39: { colour: undefined },
};

/** @param {Style} before @param {string} parameters */
function applyStyle(before, parameters) {
  let style = { ...before };
  const codes = parameters.replace("::", ":").split(/[;:]/).map(Number);
  while (codes.length > 0) {
    const code = codes.shift() ?? 0;
    if (code === 0) {
      style = {};
    } else if (code === 38 || code === 48) {
      const colour = codes.shift() === 5 ? paletteColour(codes.shift() ?? 0) : nearestColour(codes.splice(0, 3));
      if (code === 38) style.colour = colour;
    } else if ((code >= 30 && code <= 37) || (code >= 90 && code <= 97)) {
      style.colour = colours[code % 10];
    } else {
      Object.assign(style, styleCodes[code]);
    }
  }
  return style;
}

/** @param {Style} style */
const classesOf = ({ colour, bold, italic, underline }) =>
  [colour, bold && "bold", italic && "italic", underline && "underline"].filter(Boolean).map((name) => `ansi-${name}`).join(" ");

/**
 * parseLine returns a line's spans, and the style that the next line starts with.
 * Text after a carriage return replaces the line, so a progress bar shows its last state.
 * @param {string} line @param {Style} style
 */
export function parseLine(line, style) {
  /** @type {Span[]} */
  let spans = [];
  let replacing = false;
  for (const [i, piece] of line.split(controls).entries()) {
    if (i % 2 === 1) {
      const parameters = setsStyle.exec(piece)?.[1];
      if (parameters !== undefined) style = applyStyle(style, parameters);
      if (returnsToStart.test(piece)) replacing = true;
    } else if (replacing ? piece.trim() : piece) {
      if (replacing) spans = [];
      replacing = false;
      spans.push({ text: piece, classes: classesOf(style) });
    }
  }
  return { spans, style };
}
