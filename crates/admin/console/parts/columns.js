// Columns that several lists have.

import { request } from "../core/api.js";
import { h } from "../core/dom.js";
import { mayChange } from "../core/session.js";
import { ask } from "./dialog.js";
import { toast } from "./toasts.js";
import { button, figure } from "./widgets.js";

/**
 * @template {string} Field
 * @param {string} label @param {Field} field @param {boolean} [isMinor] @returns {Column<Record<Field, number>>}
 */
export function numberColumn(label, field, isMinor) {
  return { label, sort: field, kind: "number", isMinor, cell: (row) => figure(row[field]) };
}

/** Each row's buttons, unless the user is a viewer. @template T @param {(row: T) => Child} cell @returns {Column<T>[]} */
export function toolsColumn(cell) {
  return mayChange() ? [{ label: "Actions", kind: "tools", cell: (row) => h("div.actions", cell(row)) }] : [];
}

/** @typedef {{verb: string, noun: string, url: string, text: Child, done: string, then?: () => void}} Removal */

/** @param {Removal} removal */
export function askRemoval({ verb, noun, url, text, done, then }) {
  const run = async () => {
    await request("DELETE", url);
    toast("good", done);
    then?.();
  };
  ask({ title: `${verb} this ${noun}?`, text, verb, isDestructive: true, run });
}

/** @param {Removal} removal */
export const removalButton = (removal) => button(removal.verb, () => askRemoval(removal), { kind: "small danger" });
