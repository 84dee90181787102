// Labelled form controls, and a form that reports why it failed.

import { asApiError } from "../core/api.js";
import { control, h } from "../core/dom.js";
import { live } from "../core/feed.js";
import { keep, update } from "../core/screen.js";

/** @import { Props } from "../core/dom.js" */
/** @typedef {{isBusy: boolean, error: string}} Attempt */

export const VERBATIM = { autocomplete: "off", autocapitalize: "off", spellcheck: "false" };

/** @param {string} label @param {Child} input @param {string} [hint] */
export function labelled(label, input, hint) {
  return h("div.field", { key: label }, h("label", h("span.label", label), input), hint && h("p.hint", hint));
}

/** @param {string} label @param {string} name @param {Props} [props] @param {string} [hint] */
export function field(label, name, props, hint) {
  return labelled(label, h("input", { name, ...VERBATIM, ...props }), hint);
}

/** @param {[string, string][]} options @param {Props} props */
export function select(options, props) {
  return h(
    "select",
    props,
    options.map(([value, text]) => h("option", { value, key: value }, text)),
  );
}

/**
 * A field that suggests names as one types.
 * @param {string} label @param {string} name @param {"queues" | "addresses"} list @param {Props} [props]
 */
export function nameField(label, name, list, props) {
  const id = `names-${name}`;
  const typed = keep(id, () => ({ search: "" }));
  /** @type {Feed<Page<{key?: string, name: string}>>} */
  const found = live(list, { search: typed.search, limit: 12 }, { key: id, periodMs: 0 });
  return [
    field(label, name, {
      list: id,
      required: true,
      oninput: (event) => update(typed, { search: control(event).value }),
      ...props,
    }),
    h(
      "datalist",
      { id },
      found.data?.items.map((item) => h("option", { value: item.key ?? item.name })),
    ),
  ];
}

/** A form's handler, which keeps `attempt` up to date. @param {Attempt} attempt @param {(values: Values) => unknown} run */
export function submitting(attempt, run) {
  return async (/** @type {SubmitEvent} */ event) => {
    event.preventDefault();
    if (attempt.isBusy) return;
    const entries = [...new FormData(/** @type {HTMLFormElement} */ (event.currentTarget))];
    update(attempt, { isBusy: true, error: "" });
    try {
      await run(Object.fromEntries(entries.map(([name, value]) => [name, String(value)])));
      update(attempt, { isBusy: false });
    } catch (error) {
      update(attempt, { isBusy: false, error: asApiError(error).message });
    }
  };
}
