// The login form. It leaves the URL alone, so a deep link leads on to its page.

import { h } from "../core/dom.js";
import { keep } from "../core/screen.js";
import { logIn, session } from "../core/session.js";
import { field, submitting } from "../parts/fields.js";
import { notice, prose } from "../parts/widgets.js";

export function loginPage() {
  document.title = "Log in · FerryMQ";
  const attempt = keep("login", () => ({ isBusy: false, error: "" }));
  return h(
    "main.login",
    h(
      "form.card.stack",
      {
        onsubmit: submitting(attempt, ({ user, password }) => logIn(user, password)),
        mounted: (form) => form.querySelector("input")?.focus(),
      },
      h("img", { src: "assets/icon.svg", alt: "" }),
      h("h1", "Log in to FerryMQ"),
      attempt.error ? notice("bad", prose(attempt.error)) : session.notice && notice("info", prose(session.notice)),
      field("User", "user", { required: true, autocomplete: "username" }),
      field("Password", "password", { required: true, type: "password", autocomplete: "current-password" }),
      h("button.button.primary", { "aria-disabled": attempt.isBusy }, "Log in"),
    ),
    h(
      "p.hint",
      "If no users are set up, the user is ",
      h("code", "admin"),
      ", and the password is in the file ",
      h("code", "admin-password"),
      " in the broker's data directory.",
    ),
  );
}
