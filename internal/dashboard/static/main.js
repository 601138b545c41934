// Opens the page that the URL names, and refreshes it periodically.
//
// A page is a function of its parameters and the app. It returns a title and a view
// function. It may also return load, which fetches the view's data, and drawn,
// which is called after each render.
import { get, ApiError } from "./lib/api.js";
import { render } from "./lib/dom.js";
import { current } from "./lib/route.js";
import * as session from "./lib/session.js";
import { visible } from "./lib/text.js";
import { second, setNow } from "./lib/time.js";
import { job } from "./pages/job.js";
import { jobs } from "./pages/jobs.js";
import { overview } from "./pages/overview.js";
import { pools } from "./pages/pools.js";
import { run } from "./pages/run.js";
import { signIn } from "./pages/signin.js";
import { timeline } from "./pages/timeline.js";
import { problem, shell } from "./parts/shell.js";

const pages = new Map(Object.entries({ "": overview, jobs, timeline, pools, job, run }));
const notFound = () => ({ title: "Not found", view: () => problem("There is no such page.") });
const interval = 2 * second;
const root = document.getElementById("app");

// shown is the open page: its id, its data or error, and the controller that aborts its streams.
let shown = null;
let status = null;
let unreachable = null;
let signInError = "";
let timer;
// Only the latest refresh may show its replies.
let latestRefresh = 0;

const app = {
  draw,
  refresh,
  signIn(token) {
    session.remember(token);
    signInError = "";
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
  const id = JSON.stringify([page, params.get("job"), params.get("run"), session.token() !== null]);
  const before = shown;
  const same = before?.id === id;
  before?.leave.abort();
  if (!same) document.querySelector("dialog")?.close();
  // After a search or a filter, the old rows stay until the new ones arrive.
  shown = { id, page: (pages.get(page) ?? notFound)(params, app), data: same ? before.data : null, leave: new AbortController() };
  draw();
  if (!same) scrollTo(0, 0);
  if (!same && before) root.querySelector("main").focus({ preventScroll: true });
  root.querySelector("#token")?.focus();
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
    const data = await shown.page.load?.(shown.leave.signal);
    if (thisRefresh !== latestRefresh) return;
    Object.assign(shown, { data, apiError: null });
  } catch (error) {
    if (thisRefresh !== latestRefresh) return;
    if (error.status === 401) return app.signOut("That token was rejected.");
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
  const { id, page, data, apiError } = shown;
  const ready = status && (data || !page.load);
  const content = apiError ? problem(apiError.message) : ready && page.view(data, status);
  document.title = visible(`${page.title} · ${status?.name ?? "Sidereal"}`);
  render(root, shell({ id, content, status, unreachable }, app));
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
  const search = root.querySelector("input[type=search]");
  if (event.key !== "/" || !search || event.target.matches("input")) return;
  event.preventDefault();
  search.focus();
});
open();
