// The scheduler's messages are written for the command line. This adapts them to the page.
import { h } from "../lib/dom.js";

// This matches a clause that suggests a command for which the same page has a button or a link.
const commandAdvice = /; [^;`]{0,80}`sidereal (?:jobs|next|resume|runs|standby)\b[^`]*`(?:(?!; |\.(?: |$)).)*/g;

/**
 * message leaves out such advice, and shows the other text in backticks as code.
 * @param {string} text
 */
export const message = (text) =>
  text.replace(commandAdvice, "").replace("with --again", "with the option to repeat successes")
    .split(/`([^`\n]+)`/).map((piece, i) => (i % 2 ? h("code", {}, piece) : piece));
