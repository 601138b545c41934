// Opens the page that the address names, and keeps it fresh.
//
// A page is a function of its parameters and the app. It returns a title, a view
// of its data and the status, and perhaps load, which fetches that data, and
// drawn, which is called after each render.
import { get, Refusal } from "./lib/api.js";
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
const lost = () => ({ title: "Not found", view: () => problem("There is no such page.") });
const interval = 2 * second;
const root = document.getElementById("app");

// shown is the open page: its id, its data or its refusal, and what ends its streams.
let shown = null;
let status = null;
let unreachable = null;
let denial = "";
let timer;
// Only the latest refresh may show its replies.
let turn = 0;

const app = {
  draw,
  refresh,
  signIn(token) {
    session.remember(token);
    denial = "";
    open();
  },
  signOut(why = "") {
    session.forget();
    [status, unreachable, denial] = [null, null, why];
    open();
  },
};

function open() {
  session.takeFromLink();
  const { page, params } = current();
  const id = JSON.stringify([page, params.get("job"), params.get("run"), session.token() !== null]);
  const before = shown;
  const same = before?.id === id;
  before?.leave.abort();
  if (!same) document.querySelector("dialog")?.close();
  // A search or a filter leaves the old rows up until the new ones come.
  shown = { id, page: (pages.get(page) ?? lost)(params, app), data: same ? before.data : null, leave: new AbortController() };
  draw();
  if (!same) scrollTo(0, 0);
  if (!same && before) root.querySelector("main").focus({ preventScroll: true });
  root.querySelector("#token")?.focus();
  refresh();
}

async function refresh() {
  clearTimeout(timer);
  const mine = ++turn;
  if (session.token() === null) return;
  const began = performance.now();
  try {
    const fresh = await get("status");
    if (mine !== turn) return;
    [status, unreachable] = [fresh, null];
    setNow(status.now);
    const data = await shown.page.load?.(shown.leave.signal);
    if (mine !== turn) return;
    Object.assign(shown, { data, refusal: null });
  } catch (error) {
    if (mine !== turn) return;
    if (error.status === 401) return app.signOut("That token was refused.");
    if (error instanceof Refusal && error.status < 500) shown.refusal = error;
    else unreachable = error;
  }
  // An engine that is slow to answer is asked less often.
  if (!document.hidden) timer = setTimeout(refresh, Math.max(interval, Math.min(4 * (performance.now() - began), 5 * interval)));
  draw();
}

function draw() {
  if (session.token() === null) {
    document.title = "Sign in · Sidereal";
    return render(root, signIn(app, denial));
  }
  const { id, page, data, refusal } = shown;
  const ready = status && (data || !page.load);
  const content = refusal ? problem(refusal.message) : ready && page.view(data, status);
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
