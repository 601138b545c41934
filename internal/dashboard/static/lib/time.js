/** @typedef {string | number | Date} Instant */

export const second = 1000;
export const minute = 60 * second;
export const hour = 60 * minute;
export const day = 24 * hour;

// Relative times use the scheduler's clock, since the browser's may be wrong.
let skew = 0;
export const now = () => Date.now() + skew;
/** @param {string} time */
export function setNow(time) {
  skew = Date.parse(time) - Date.now();
}

/** @type {[number, string][]} */
const units = [[day, "d"], [hour, "h"], [minute, "m"], [second, "s"]];

/**
 * span gives a length of time in its two largest units, as in 1h 30m.
 * @param {number} ms
 */
export function span(ms) {
  if (ms < second) return `${Math.max(0, Math.round(ms))}ms`;
  if (ms < 10 * second) return `${Math.floor(ms / 100) / 10}s`;
  const at = units.findIndex(([size]) => ms >= size);
  const [size, unit] = units[at];
  const [smaller, smallerUnit] = units[at + 1] ?? [Infinity, ""];
  const rest = Math.floor((ms % size) / smaller);
  return `${Math.floor(ms / size)}${unit}` + (rest ? ` ${rest}${smallerUnit}` : "");
}

/**
 * relative rounds distant times to minutes, so that the page does not change every second.
 * @param {Instant} time
 */
export function relative(time) {
  const ahead = new Date(time).getTime() - now();
  const far = Math.abs(ahead);
  if (far < second) return "now";
  const step = far < minute ? second : minute;
  const text = span(far - (far % step));
  return ahead > 0 ? `in ${text}` : `${text} ago`;
}

/** @param {Intl.DateTimeFormatOptions} options */
const formatter = (options) => {
  const format = new Intl.DateTimeFormat(undefined, { hourCycle: "h23", ...options });
  return (/** @type {Instant} */ time) => format.format(new Date(time));
};
/** @type {Intl.DateTimeFormatOptions} */
const seconds = { hour: "2-digit", minute: "2-digit", second: "2-digit" };
const thisYear = formatter({ month: "short", day: "numeric", ...seconds });
const anyYear = formatter({ year: "numeric", month: "short", day: "numeric", ...seconds });

/** @param {Instant | undefined} time */
export function stamp(time) {
  if (!time) return "";
  return new Date(time).getFullYear() === new Date(now()).getFullYear() ? thisYear(time) : anyYear(time);
}

export const clock = formatter({ hour: "2-digit", minute: "2-digit" });
export const weekday = formatter({ weekday: "short", day: "numeric" });
export const zone = new Intl.DateTimeFormat().resolvedOptions().timeZone;

/**
 * knownZone returns a zone's name, or UTC if the browser does not know it, as for a POSIX TZ string.
 * @param {string} name
 */
export function knownZone(name) {
  try {
    new Intl.DateTimeFormat("en", { timeZone: name });
    return name || "UTC";
  } catch {
    return "UTC";
  }
}

/** @type {Map<string, Intl.DateTimeFormat>} */
const offsetFormats = new Map();

/**
 * offsetAt returns a zone's offset from UTC at a time, in milliseconds.
 * @param {number} time @param {string} timeZone
 */
function offsetAt(time, timeZone) {
  const format = offsetFormats.get(timeZone) ?? new Intl.DateTimeFormat("en", { timeZone, timeZoneName: "longOffset" });
  offsetFormats.set(timeZone, format);
  const [, sign = "+", hours = "0", minutes = "0"] = /GMT([+-])(\d+):(\d+)/.exec(format.format(time)) ?? [];
  return Number(sign + hours) * hour + Number(sign + minutes) * minute;
}

/**
 * wallClock formats a time as a datetime-local field needs it, such as 2027-03-01T09:00:00.
 * @param {Instant} time @param {string} timeZone
 */
export function wallClock(time, timeZone) {
  const ms = new Date(time).getTime();
  return new Date(ms + offsetAt(ms, timeZone)).toISOString().slice(0, -".000Z".length);
}

/**
 * fromWallClock reads the value of a datetime-local field in a zone. A time that occurs twice
 * means its first occurrence. A time that the clock skips is read with the earlier offset.
 * @param {string} text @param {string} timeZone
 */
export function fromWallClock(text, timeZone) {
  const asUTC = Date.parse(`${text}Z`);
  const candidates = [asUTC - day, asUTC + day].map((time) => asUTC - offsetAt(time, timeZone));
  return new Date(candidates.find((time) => time + offsetAt(time, timeZone) === asUTC) ?? candidates[0]);
}
