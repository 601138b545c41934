import { h } from "../lib/dom.js";
import { logo } from "../parts/shell.js";

export function signIn(app, signInError) {
  function onsubmit(event) {
    event.preventDefault();
    app.signIn(new FormData(event.target).get("token"));
  }
  return h("main.signin", { key: "signin", tabindex: "-1" },
    h("form.card", { onsubmit },
      h("h1.brand", {}, logo, "Sidereal"),
      h("label", {}, "Token", h("input", { id: "token", name: "token", type: "password", autocomplete: "current-password", required: true })),
      signInError && h("p.bad", { role: "alert" }, signInError),
      h("button.primary", { type: "submit" }, "Sign in"),
      h("p.muted", {}, "Use ", h("code", {}, "api.token"), " from the config, or ", h("code", {}, "api.read_token"), " for read-only access. ",
        h("code", {}, "sidereal ui"), " prints a link that signs in.")));
}
