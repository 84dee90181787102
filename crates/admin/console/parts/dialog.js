// The one modal dialog.

import { h } from "../core/dom.js";
import { refresh } from "../core/feed.js";
import { keep, redraw } from "../core/screen.js";
import { submitting } from "./fields.js";
import { button, iconButton, notice, prose } from "./widgets.js";

/** @type {{title: string, content: () => Child} | null} */
let shown = null;

/** @param {string} title @param {() => Child} content */
export function openDialog(title, content) {
  shown = { title, content };
  redraw();
}

export function closeDialog() {
  // Closing it, rather than only removing it, gives the focus back to where it was.
  document.querySelector("dialog")?.close();
  shown = null;
  redraw();
}

export function dialog() {
  if (!shown) return null;
  return h(
    "dialog",
    {
      key: shown.title,
      "aria-labelledby": "dialog-title",
      mounted: (element) => /** @type {HTMLDialogElement} */ (element).showModal(),
      oncancel: closeDialog,
    },
    h("h2", { id: "dialog-title" }, shown.title),
    shown.content(),
    iconButton("close", "Close", closeDialog),
  );
}

/**
 * Asks before a change, and stays open with the cause if that fails.
 * @param {object} question
 * @param {string} question.title
 * @param {string} question.verb The label of the button that goes ahead.
 * @param {Child} [question.text]
 * @param {() => Child} [question.fields]
 * @param {boolean} [question.isDestructive]
 * @param {(values: Values) => Promise<unknown>} question.run
 */
export function ask({ title, verb, text, fields, isDestructive, run }) {
  openDialog(title, () => {
    const attempt = keep(`dialog ${title}`, () => ({ isBusy: false, error: "" }));
    const onsubmit = submitting(attempt, async (values) => {
      await run(values);
      if (shown?.title === title) closeDialog();
      refresh();
    });
    return h(
      "form.stack",
      { onsubmit },
      text && h("p.dialog-text", text),
      fields?.(),
      attempt.error && notice("bad", prose(attempt.error)),
      h(
        "div.dialog-actions",
        // Without fields this has the focus, so that a stray Enter destroys nothing.
        button("Cancel", closeDialog),
        h("button.button", { class: isDestructive ? "destructive" : "primary", "aria-disabled": attempt.isBusy }, verb),
      ),
    );
  });
}
