import { h } from "../lib/dom.js";
import { logo } from "../parts/shell.js";

export function signIn(app, denial) {
  function onsubmit(event) {
    event.preventDefault();
    app.signIn(new FormData(event.target).get("token"));
  }
  return h("main.signin", { key: "signin", tabindex: "-1" },
    h("form.card", { onsubmit },
      h("h1.brand", {}, logo, "Sidereal"),
      h("label", {}, "Token", h("input", { id: "token", name: "token", type: "password", autocomplete: "current-password", required: true })),
      denial && h("p.bad", { role: "alert" }, denial),
      h("button.primary", { type: "submit" }, "Sign in"),
      h("p.muted", {}, "Use ", h("code", {}, "api.token"), " from the config, or ", h("code", {}, "api.read_token"), " to look only. ",
        h("code", {}, "sidereal ui"), " prints a link that signs in.")));
}
