// What surrounds every page.
import { h } from "../lib/dom.js";
import { current, link } from "../lib/route.js";
import { capital } from "../lib/text.js";
import { zone } from "../lib/time.js";
import { banners } from "./banners.js";
import { heading } from "./blocks.js";

const sections = [["Overview", ""], ["Jobs", "jobs", "job", "run"], ["Timeline", "timeline"], ["Pools", "pools"]];

export const logo = h("img", { src: "icon.svg", alt: "", width: 24, height: 24 });

export const problem = (text) => heading("Nothing to show", capital(text), h("a.button", { href: link("jobs") }, "See all jobs"));

export const shell = ({ id, content, status, unreachable }, app) => [
  h("button.skip", { type: "button", onclick: () => document.querySelector("main").focus() }, "Skip to the content"),
  h("header.top", {}, h("div.page", {},
    h("a.brand", { href: link("") }, logo, "Sidereal", status && status.name !== "sidereal" && h("span.muted", {}, status.name)),
    h("nav", { "aria-label": "Sections" }, sections.map(([label, ...pages]) =>
      h("a", { href: link(pages[0]), "aria-current": pages.includes(current().page) && "page" }, label))),
    h("div.session", {},
      status?.read_only && h("span.tag", {}, "Read-only"),
      h("button.plain", { type: "button", onclick: () => app.signOut() }, "Sign out")))),
  h("main.page", { tabindex: "-1" },
    h("div.banners", {}, banners(status, unreachable, app)),
    h("div.stack", { key: id, class: unreachable && "stale" }, content || (!unreachable && h("p.empty.loading", {}, "Loading…")))),
  h("footer.page.faint", {}, `Times are in ${zone}.`),
];
