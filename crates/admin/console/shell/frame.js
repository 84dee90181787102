// What surrounds every page: the navigation, the state of the broker, dialogs and reports.

import { h } from "../core/dom.js";
import { SELDOM_MS, live, outage, refresh, updates } from "../core/feed.js";
import { short } from "../core/format.js";
import { href, route } from "../core/route.js";
import { keep, update } from "../core/screen.js";
import { logOut, session } from "../core/session.js";
import { loginPage } from "../pages/login.js";
import { deadLetterQueues, stuckQueues } from "../parts/attention.js";
import { closeDialog, dialog } from "../parts/dialog.js";
import { icon } from "../parts/icons.js";
import { report, toasts } from "../parts/toasts.js";
import { empty, heading, iconButton, linkButton, notice, prose } from "../parts/widgets.js";
import { openFinder } from "./finder.js";
import { showShortcuts } from "./keyboard.js";
import { placeAt, places } from "./places.js";
import { switchTheme } from "./theme.js";

export function frame() {
  if (!session.isKnown) return null;
  if (!session.login) return loginPage();
  const {
    base,
    parts: [first = "", ...rest],
  } = route();
  const menu = keep(`menu ${base}`, () => ({ isOpen: false }));
  /** @type {Feed<Overview>} */
  const overview = live("overview", {}, { periodMs: SELDOM_MS });
  const fault = outage();
  const page = placeAt(first)?.view(...rest) ?? missingPage();
  return h(
    "div.frame",
    h("button.skip", { type: "button", onclick: () => document.querySelector("main")?.focus() }, "Skip to the content"),
    h(
      "aside.side",
      { class: menu.isOpen && "open" },
      h(
        "div.side-top",
        h(
          "a.brand",
          { href: href("") },
          h("img", { src: "assets/icon.svg", alt: "" }),
          h("span", h("strong", "FerryMQ"), h("small", overview.data?.name)),
        ),
        liveSwitch(fault !== undefined),
        iconButton(menu.isOpen ? "close" : "menu", "Menu", () => update(menu, { isOpen: !menu.isOpen }), {
          class: "menu",
          "aria-expanded": menu.isOpen,
        }),
      ),
      h("button.find", { type: "button", onclick: openFinder }, icon("search"), "Find", h("kbd", "Ctrl K")),
      navigation(first, overview.data ? marks() : {}),
      account(session.login),
    ),
    h(
      "main",
      // A queue's tabs are one page, which keeps its scroll and focus.
      {
        key: rest.length === 2 ? `${first}/${rest[0]}` : [first, ...rest].join("/"),
        tabindex: -1,
        class: fault && "outdated",
        mounted: arrive,
      },
      fault &&
        notice(
          fault.status ? "warning" : "bad",
          h("strong", fault.status ? "This broker is not serving. " : "No connection. "),
          prose(fault.message),
          " The console keeps trying.",
        ),
      page,
    ),
    dialog(),
    toasts(),
  );
}

/** A new page starts at its top, and a screen reader is taken there. @param {Element} main */
function arrive(main) {
  closeDialog();
  scrollTo(0, 0);
  /** @type {HTMLElement} */ (main).focus({ preventScroll: true });
}

function missingPage() {
  return [
    heading("No such page"),
    empty("search", "This link leads nowhere", null, linkButton("Go to the overview", href(""))),
  ];
}

/** @param {boolean} isDown */
function liveSwitch(isDown) {
  const onclick = () => {
    update(updates, { isPaused: !updates.isPaused });
    if (!updates.isPaused) refresh();
  };
  const state = updates.isPaused ? "Paused" : isDown ? "Down" : "Live";
  const title = updates.isPaused ? "Resume updates" : "Pause updates";
  return h("button.live", { type: "button", class: state.toLowerCase(), title, "data-key": "p", onclick }, state);
}

/** Each costs the broker a pass over all queues, so they wait until the page has had its turn. */
function marks() {
  const stuck = stuckQueues().data?.total;
  const dead = deadLetterQueues().data?.items.reduce((sum, { messages }) => sum + messages, 0);
  return {
    queues: stuck ? h("span.mark.alarm", `${short(stuck)} stuck`) : null,
    "dead-letters": dead ? h("span.mark", short(dead)) : null,
  };
}

/** @param {string} current @param {Record<string, Child>} marked */
function navigation(current, marked) {
  const links = places().map(({ group, title, base, shape }, index, all) => [
    group !== (all[index - 1]?.group ?? "") && h("p.group", group),
    h(
      "a",
      { href: href(base), "aria-current": base === current ? "page" : undefined },
      icon(shape),
      title,
      marked[base],
    ),
  ]);
  return h("nav.places", { "aria-label": "Pages" }, links);
}

/** @param {Login} login */
function account({ user, role }) {
  return h(
    "div.account",
    h("span.user", h("strong", user), h("small", role === "admin" ? "Administrator" : "Viewer")),
    iconButton("keyboard", "Keyboard shortcuts", showShortcuts),
    iconButton("theme", "Light or dark", switchTheme),
    iconButton("leave", "Log out", () => report(logOut())),
  );
}
