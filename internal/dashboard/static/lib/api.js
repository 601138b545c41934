import { queryString } from "./route.js";
import { token } from "./session.js";
import { second } from "./time.js";

const timeout = 15 * second;

// ApiError is an error that the scheduler returned. Any other error means that it did not answer.
export class ApiError extends Error {
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

async function send(path, options) {
  // fetch sends each character of a header as one byte.
  const bearer = String.fromCharCode(...new TextEncoder().encode(token()));
  const headers = { Authorization: `Bearer ${bearer}`, ...options.headers };
  const reply = await fetch(`api/v1/${path}`, { ...options, headers, cache: "no-store" });
  if (reply.ok) return reply;
  const problem = await reply.json().catch(() => null);
  // A 502 comes from a proxy, not from the scheduler.
  if (problem?.detail && reply.status !== 502) throw new ApiError(reply.status, problem.detail);
  throw new Error(problem?.detail ?? `The answer was HTTP ${reply.status}.`);
}

export async function get(path, query, reviver) {
  const reply = await send(path + queryString(query), { signal: AbortSignal.timeout(timeout) });
  return JSON.parse(await reply.text(), reviver);
}

export async function post(path, body) {
  const headers = { "Content-Type": "application/json" };
  const reply = await send(path, { method: "POST", headers, body: JSON.stringify(body), signal: AbortSignal.timeout(timeout) });
  return reply.json();
}

// stream passes each server-sent event to use. EventSource cannot send a token.
export async function stream(path, query, signal, use) {
  const reply = await send(path + queryString(query), { signal });
  const reader = reply.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let piece; !(piece = await reader.read()).done; ) {
    const lines = (rest + piece.value).split("\n");
    rest = lines.pop();
    for (const line of lines) if (line.startsWith("data: ")) use(JSON.parse(line.slice("data: ".length)));
  }
}
