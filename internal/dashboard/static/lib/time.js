export const second = 1000;
export const minute = 60 * second;
export const hour = 60 * minute;
export const day = 24 * hour;

// Relative times use the scheduler's clock, since the browser's may be wrong.
let skew = 0;
export const now = () => Date.now() + skew;
export function setNow(time) {
  skew = Date.parse(time) - Date.now();
}

const units = [[day, "d"], [hour, "h"], [minute, "m"], [second, "s"]];

// span gives a length of time in its two largest units, as in 1h 30m.
export function span(ms) {
  if (ms < second) return `${Math.max(0, Math.round(ms))}ms`;
  if (ms < 10 * second) return `${Math.floor(ms / 100) / 10}s`;
  const at = units.findIndex(([size]) => ms >= size);
  const [[size, unit], [smaller, smallerUnit] = [Infinity]] = units.slice(at);
  const rest = Math.floor((ms % size) / smaller);
  return `${Math.floor(ms / size)}${unit}` + (rest ? ` ${rest}${smallerUnit}` : "");
}

// relative rounds distant times to minutes, so that the page does not change every second.
export function relative(time) {
  const ahead = new Date(time) - now();
  const far = Math.abs(ahead);
  if (far < second) return "now";
  const step = far < minute ? second : minute;
  const text = span(far - (far % step));
  return ahead > 0 ? `in ${text}` : `${text} ago`;
}

const formatter = (options) => {
  const format = new Intl.DateTimeFormat(undefined, { hourCycle: "h23", ...options });
  return (time) => format.format(new Date(time));
};
const seconds = { hour: "2-digit", minute: "2-digit", second: "2-digit" };
const thisYear = formatter({ month: "short", day: "numeric", ...seconds });
const anyYear = formatter({ year: "numeric", month: "short", day: "numeric", ...seconds });

export const stamp = (time) => (new Date(time).getFullYear() === new Date(now()).getFullYear() ? thisYear : anyYear)(time);
export const clock = formatter({ hour: "2-digit", minute: "2-digit" });
export const weekday = formatter({ weekday: "short", day: "numeric" });
export const zone = new Intl.DateTimeFormat().resolvedOptions().timeZone;
