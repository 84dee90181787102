// Short reports in a corner of the screen.

import { asApiError } from "../core/api.js";
import { h } from "../core/dom.js";
import { refresh } from "../core/feed.js";
import { redraw } from "../core/screen.js";
import { icon } from "./icons.js";
import { iconButton, prose } from "./widgets.js";

const SHOWN_MS = 6000;

/** @type {Map<number, {tone: "good" | "bad" | "info", content: Child}>} */
const shown = new Map();
let lastId = 0;

/**
 * Good news goes by itself; the rest stays until it is replaced or dismissed.
 * @param {"good" | "bad" | "info"} tone @param {Child} content @param {number} [id] The toast to replace.
 */
export function toast(tone, content, id = ++lastId) {
  shown.set(id, { tone, content });
  if (tone === "good") setTimeout(() => dismiss(id), SHOWN_MS);
  redraw();
  return id;
}

/** @param {number} id */
export function dismiss(id) {
  shown.delete(id);
  redraw();
}

/** Reports on a change that needed no question. @param {Promise<unknown>} change @param {string} [success] */
export async function report(change, success) {
  try {
    await change;
    if (success) toast("good", success);
    refresh();
  } catch (error) {
    toast("bad", prose(asApiError(error).message));
  }
}

export function toasts() {
  const items = [...shown].map(([id, { tone, content }]) =>
    h(
      "div.toast",
      { key: id, class: tone, "aria-busy": tone === "info" },
      icon(tone === "good" ? "good" : tone === "bad" ? "warning" : "clock"),
      h("div.toast-text", content),
      tone !== "info" && iconButton("close", "Dismiss", () => dismiss(id)),
    ),
  );
  return h("div.toasts", { role: "log", "aria-label": "Reports" }, items);
}
