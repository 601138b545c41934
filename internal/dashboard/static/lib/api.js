import { queryString } from "./route.js";
import { saveUnconfirmed, token, unconfirmed } from "./session.js";
import { minute, second } from "./time.js";

// The declarations of TypeScript 4.8 lack AbortSignal.timeout.
const timeout = () => /** @type {typeof AbortSignal & {timeout(ms: number): AbortSignal}} */ (AbortSignal).timeout(15 * second);

// ApiError is an error that the scheduler returned. Any other error means that it did not answer.
export class ApiError extends Error {
  /** @param {number} status @param {string} detail */
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

// RawJSON is a value of a request that is sent exactly as it was typed. Parsing it would round a 64-bit id.
export class RawJSON {
  /** @param {string} text It must be valid JSON, or the constructor throws. */
  constructor(text) {
    JSON.parse(text);
    this.text = text;
  }
}

/**
 * encode is like JSON.stringify, except that an object's values may be RawJSON.
 * @param {unknown} value @returns {string}
 */
function encode(value) {
  if (value instanceof RawJSON) return value.text;
  if (!value || Object.getPrototypeOf(value) !== Object.prototype) return JSON.stringify(value);
  const fields = Object.entries(value).filter(([, inner]) => inner !== undefined);
  return `{${fields.map(([name, inner]) => `${JSON.stringify(name)}:${encode(inner)}`).join(",")}}`;
}

/** @param {string} path @param {RequestInit} options */
async function send(path, options) {
  // fetch sends each character of a header as one byte.
  const bearer = String.fromCharCode(...new TextEncoder().encode(token() ?? ""));
  const headers = { Authorization: `Bearer ${bearer}`, ...options.headers };
  const reply = await fetch(`api/v1/${path}`, { ...options, headers, cache: "no-store" });
  if (reply.ok) return reply;
  const problem = await reply.json().catch(() => null);
  // A 502 comes from a proxy, not from the scheduler.
  if (problem?.detail && reply.status !== 502) throw new ApiError(reply.status, problem.detail);
  throw new Error(problem?.detail ?? `The answer was HTTP ${reply.status}.`);
}

/**
 * @template {keyof GetReplies | `runs/${string}`} Path
 * @param {Path} path @param {Query} [query] @param {(key: string, value: unknown) => unknown} [reviver]
 * @returns {Promise<GetReply<Path>>}
 */
export async function get(path, query, reviver) {
  const reply = await send(path + queryString(query), { signal: timeout() });
  return JSON.parse(await reply.text(), reviver);
}

/**
 * @template {keyof PostReplies} Path
 * @param {Path} path @param {object} body
 * @returns {Promise<PostReplies[Path]>}
 */
export async function post(path, body) {
  const headers = { "Content-Type": "application/json" };
  const reply = await send(path, { method: "POST", headers, body: encode(body), signal: timeout() });
  return reply.json();
}

// After this time, the same request is taken to mean a new run.
const keyLifetime = 10 * minute;

// crypto.randomUUID is missing on a page that is served over plain HTTP.
const newKey = () => `dashboard-${Array.from(crypto.getRandomValues(new Uint32Array(3)), (n) => n.toString(36)).join("")}`;

/**
 * postOnce sends a request with an idempotency key. If the reply is lost, sending the
 * same request again uses the same key, even after a reload of the page, so it cannot run twice.
 * @template {"trigger" | "rerun"} Path
 * @param {Path} path @param {object} body
 */
export async function postOnce(path, body) {
  const request = JSON.stringify([path, body]);
  const recent = unconfirmed().filter(({ sentAt }) => Date.now() - sentAt < keyLifetime);
  const key = recent.find((each) => each.request === request)?.key ?? newKey();
  saveUnconfirmed([...recent.filter((each) => each.key !== key), { request, key, sentAt: Date.now() }]);
  const reply = await post(path, { ...body, key });
  saveUnconfirmed(unconfirmed().filter((each) => each.key !== key));
  return reply;
}

/**
 * followOutput passes each server-sent event of a run's output to use. EventSource cannot send a token.
 * @param {string} path @param {Query} query @param {AbortSignal} signal @param {(output: Api.Output) => void} use
 */
export async function followOutput(path, query, signal, use) {
  const reply = await send(path + queryString(query), { signal });
  if (!reply.body) return;
  const reader = reply.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let piece = await reader.read(); !piece.done; piece = await reader.read()) {
    const lines = (rest + piece.value).split("\n");
    rest = lines.pop() ?? "";
    for (const line of lines) if (line.startsWith("data: ")) use(JSON.parse(line.slice("data: ".length)));
  }
}

/**
 * refusalOf returns the message of a request that the scheduler refused, so that a page can show it
 * beside the filter that caused it. It throws any other error again.
 * @param {unknown} error
 */
export function refusalOf(error) {
  if (error instanceof ApiError && error.status !== 401 && error.status < 500) return error.message;
  throw error;
}
