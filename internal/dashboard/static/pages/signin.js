import { formValues, h } from "../lib/dom.js";
import { logo } from "../parts/shell.js";

const brand = h("h1.brand", {}, logo, "Sidereal");

/** @param {App} app @param {string} signInError */
export const signIn = (app, signInError) =>
  h("main.signin", { key: "signin", tabindex: "-1" }, document.body.dataset.signIn === "link" ? askForLink(signInError) : askForToken(app, signInError));

/**
 * askForLink is for `sidereal ui`, which accepts no token from the config.
 * @param {string} signInError
 */
const askForLink = (signInError) =>
  h("div.card", {},
    brand,
    signInError && h("p.bad", { role: "alert" }, "That link is no longer valid."),
    h("p", {}, "To sign in, open the link that ", h("code", {}, "sidereal ui"), " printed in its terminal."),
    h("p.muted", {}, "The command prints a new link each time it starts."));

/** @param {App} app @param {string} signInError */
function askForToken(app, signInError) {
  /** @type {Props["onsubmit"]} */
  const onsubmit = (event) => {
    event.preventDefault();
    app.signIn(formValues(event.target).token);
  };
  return h("form.card", { onsubmit },
    brand,
    h("label", {}, "Token", h("input", { id: "token", name: "token", type: "password", autocomplete: "current-password", required: true })),
    signInError && h("p.bad", { role: "alert" }, signInError),
    h("button.primary", { type: "submit" }, "Sign in"),
    h("p.muted", {}, "Use ", h("code", {}, "api.token"), " or another token from the config. On the scheduler's machine, ",
      h("code", {}, "sidereal ui"), " prints a link that signs in."));
}
