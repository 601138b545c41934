// What surrounds every page.
import { find, h } from "../lib/dom.js";
import { current, link } from "../lib/route.js";
import { capital } from "../lib/text.js";
import { zone } from "../lib/time.js";
import { banners } from "./banners.js";
import { heading } from "./blocks.js";
import { message } from "./message.js";

const sections = [["Overview", ""], ["Jobs", "jobs", "job", "run"], ["History", "history"], ["Timeline", "timeline"], ["Pools", "pools"], ["Audit", "audit"]];
/** @type {Record<string, string>} */
const accessLabels = { read: "Read-only", trigger: "Run only" };

export const logo = h("img", { src: "icon.svg", alt: "", width: 24, height: 24 });

/** @param {string} text */
export const problem = (text) => heading("Nothing to show", message(capital(text)), h("a.button", { href: link("jobs") }, "See all jobs"));

/** @param {{id: string, content: Child, status: Api.Status | null, unreachable: unknown}} state @param {App} app */
export const shell = ({ id, content, status, unreachable }, app) => [
  h("button.skip", { type: "button", onclick: () => find("main")?.focus() }, "Skip to the content"),
  h("header.top", {}, h("div.page", {},
    h("a.brand", { href: link("") }, logo, "Sidereal", status && status.name !== "sidereal" && h("span.muted", {}, status.name)),
    h("nav", { "aria-label": "Sections" }, sections.map(([label, ...pages]) =>
      // Pools are shared by all jobs, so a token that is limited to some jobs cannot read them.
      !(status?.scope && pages[0] === "pools") && h("a", { href: link(pages[0]), "aria-current": pages.includes(current().page) && "page" }, label))),
    h("div.session", {},
      status && accessLabels[status.access] && h("span.tag", {}, accessLabels[status.access]),
      h("button.plain", { type: "button", onclick: () => app.signOut() }, "Sign out")))),
  h("main.page", { tabindex: "-1" },
    h("div.banners", {}, banners(status, unreachable, app)),
    h("div.stack", { key: id, class: Boolean(unreachable) && "stale" }, content || (!unreachable && h("p.empty.loading", {}, "Loading…")))),
  h("footer.page.faint", {}, `Times are in ${zone}, unless they name another zone.`,
    status?.scope && ` This token sees only the jobs that match ${status.scope.join(", ")}.`),
];
