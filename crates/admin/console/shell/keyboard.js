// Shortcuts, and their help.

import { h } from "../core/dom.js";
import { go, href } from "../core/route.js";
import { session } from "../core/session.js";
import { openDialog } from "../parts/dialog.js";
import { openFinder } from "./finder.js";
import { places } from "./places.js";
import { switchTheme } from "./theme.js";

const SEQUENCE_MS = 1500;

/** @type {[key: string, meaning: string, run: () => void][]} */
const SHORTCUTS = [
  ["/", "Search this page", search],
  ["j", "Next row", () => stepRow(1)],
  ["k", "Previous row", () => stepRow(-1)],
  ["x", "Select the row", () => click(document.activeElement?.closest("tr")?.querySelector("[type=checkbox]"))],
  ["]", "Next page", () => click(document.querySelector("[data-key=']']"))],
  ["[", "Previous page", () => click(document.querySelector("[data-key='[']"))],
  ["p", "Pause or resume updates", () => click(document.querySelector("[data-key=p]"))],
  ["t", "Light or dark", switchTheme],
  ["?", "This help", showShortcuts],
];

export function listenToKeys() {
  let sequenceEndsAt = 0;
  addEventListener("keydown", (event) => {
    if (!session.login || document.querySelector("dialog")) return;
    const run = shortcut(event, event.timeStamp < sequenceEndsAt);
    sequenceEndsAt = event.key === "g" && !isTyping(event) ? event.timeStamp + SEQUENCE_MS : 0;
    if (!run) return;
    event.preventDefault();
    run();
  });
}

/** @param {KeyboardEvent} event */
function isTyping({ target }) {
  return target instanceof Element && target.matches("input:not([type=checkbox]), textarea, select");
}

/** @param {KeyboardEvent} event @param {boolean} isAfterG */
function shortcut(event, isAfterG) {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey) return key === "k" ? openFinder : undefined;
  if (key === "ArrowDown" && target instanceof Element && target.matches("[type=search]")) return () => stepRow(1);
  if (isTyping(event)) return undefined;
  const place = isAfterG && places().find((each) => each.key === key);
  return place ? () => go(href(place.base)) : SHORTCUTS.find(([each]) => each === key)?.[2];
}

/** @param {Element | null | undefined} element */
function click(element) {
  if (element instanceof HTMLElement) element.click();
}

function search() {
  const box = document.querySelector("main [type=search]");
  if (!(box instanceof HTMLInputElement)) return openFinder();
  box.focus();
  box.select();
}

/** @param {number} step */
function stepRow(step) {
  const rows = [...document.querySelectorAll("main tbody tr:has(a, button)")];
  const next = rows[rows.findIndex((row) => row.contains(document.activeElement)) + step];
  /** @type {HTMLElement | null | undefined} */ (next?.querySelector("a, button"))?.focus();
}

export function showShortcuts() {
  const line = (/** @type {string} */ meaning, /** @type {string[]} */ ...keys) =>
    h(
      "div",
      h("dt", meaning),
      h(
        "dd",
        keys.map((key) => h("kbd", key)),
      ),
    );
  openDialog("Keyboard shortcuts", () =>
    h(
      "div.shortcuts",
      h(
        "dl",
        line("Find anything", "Ctrl", "K"),
        SHORTCUTS.map(([key, meaning]) => line(meaning, key)),
        line("Open the row", "Enter"),
        line("Close a dialog", "Esc"),
      ),
      h(
        "dl",
        places().map(({ title, key }) => line(title, "g", key)),
      ),
    ),
  );
}
