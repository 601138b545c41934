// Opens the page that the URL names, and refreshes it periodically.
import { get, ApiError } from "./lib/api.js";
import { find, render } from "./lib/dom.js";
import { current } from "./lib/route.js";
import * as session from "./lib/session.js";
import { visible } from "./lib/text.js";
import { second, setNow } from "./lib/time.js";
import { audit } from "./pages/audit.js";
import { history } from "./pages/history.js";
import { job } from "./pages/job.js";
import { jobs } from "./pages/jobs.js";
import { overview } from "./pages/overview.js";
import { pools } from "./pages/pools.js";
import { run } from "./pages/run.js";
import { signIn } from "./pages/signin.js";
import { timeline } from "./pages/timeline.js";
import { ignoreRepeatedPresses } from "./parts/actions.js";
import { problem, shell } from "./parts/shell.js";

/** @type {Record<string, (params: URLSearchParams, app: App) => Page>} */
const pages = { "": overview, jobs, history, timeline, pools, audit, job, run };
/** @type {Page} */
const notFound = { title: "Not found", load: async () => true, view: () => problem("There is no such page.") };
const interval = 2 * second;
const root = /** @type {HTMLElement} */ (find("#app"));

/**
 * shown is the open page: its id, its data or error, and the controller that aborts its streams.
 * @type {{id: string, page: Page, data?: unknown, apiError?: ApiError | null, leave: AbortController}}
 */
let shown = { id: "", page: notFound, leave: new AbortController() };
/** @type {Api.Status | null} */
let status = null;
/** @type {unknown} */
let unreachable = null;
let signInError = "";
let timer = 0;
// Only the latest refresh may show its replies.
let latestRefresh = 0;

/** @type {App} */
const app = {
  draw,
  refresh,
  signIn(token) {
    session.remember(token);
    open();
  },
  signOut(why = "") {
    session.forget();
    status = null;
    unreachable = null;
    signInError = why;
    open();
  },
};

function open() {
  session.takeTokenFromURL();
  const { page, params } = current();
  // A page has one subject, such as a job or a partition. Its other parameters are filters.
  const id = JSON.stringify([page, params.get(page), page === "job" && params.get("partition"), session.token()]);
  const before = shown;
  const same = before.id === id;
  before.leave.abort();
  if (!same) document.querySelector("dialog")?.close();
  shown = {
    id,
    page: Object.hasOwn(pages, page) ? pages[page](params, app) : notFound,
    // After a search or a filter, the old rows stay until the new ones arrive.
    data: same ? before.data : null,
    leave: new AbortController(),
  };
  draw();
  if (!same) scrollTo(0, 0);
  if (!same && before.id) find("main")?.focus({ preventScroll: true });
  find("#token")?.focus();
  refresh();
}

async function refresh() {
  clearTimeout(timer);
  const thisRefresh = ++latestRefresh;
  if (session.token() === null) return;
  const began = performance.now();
  try {
    const fresh = await get("status");
    if (thisRefresh !== latestRefresh) return;
    status = fresh;
    unreachable = null;
    setNow(status.now);
    const data = await shown.page.load(shown.leave.signal);
    if (thisRefresh !== latestRefresh) return;
    Object.assign(shown, { data, apiError: null });
  } catch (error) {
    if (thisRefresh !== latestRefresh) return;
    if (error instanceof ApiError && error.status === 401) return app.signOut("That token was rejected.");
    if (error instanceof ApiError && error.status < 500) shown.apiError = error;
    else unreachable = error;
  }
  // A scheduler that is slow to answer is asked less often.
  if (!document.hidden) timer = setTimeout(refresh, Math.max(interval, Math.min(4 * (performance.now() - began), 5 * interval)));
  draw();
}

function draw() {
  if (session.token() === null) {
    document.title = "Sign in · Sidereal";
    return render(root, signIn(app, signInError));
  }
  const { page, data, apiError } = shown;
  const content = apiError ? problem(apiError.message) : status && Boolean(data) && page.view(data, status);
  document.title = visible(`${page.title} · ${status?.name ?? "Sidereal"}`);
  render(root, shell({ id: shown.id, content, status, unreachable }, app));
  page.drawn?.();
}

addEventListener("hashchange", open);
// A hidden tab gives up its connections: a browser has only six for all the tabs of a host.
document.addEventListener("visibilitychange", () => {
  shown.leave.abort();
  shown.leave = new AbortController();
  if (document.hidden) clearTimeout(timer);
  else refresh();
});
addEventListener("keydown", (event) => {
  const search = find("input[type=search]");
  if (event.key !== "/" || !search || document.activeElement?.matches("input, textarea")) return;
  event.preventDefault();
  search.focus();
});
ignoreRepeatedPresses();
open();
