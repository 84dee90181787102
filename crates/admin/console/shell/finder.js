// Jumps to a page, a queue or an address by a part of its name.

import { control, h } from "../core/dom.js";
import { live } from "../core/feed.js";
import { plural } from "../core/format.js";
import { go, href, path } from "../core/route.js";
import { keep, update } from "../core/screen.js";
import { closeDialog, openDialog } from "../parts/dialog.js";
import { VERBATIM } from "../parts/fields.js";
import { icon } from "../parts/icons.js";
import { places } from "./places.js";

/** @typedef {{shape: import("../parts/icons.js").Icon, name: string, detail: string, link: string}} Match */

export function openFinder() {
  openDialog("Find", finder);
}

/** @param {string} search @returns {Match[]} */
function matches(search) {
  /** @type {Feed<Page<Queue>>} */
  const queues = live(
    "queues",
    { search, limit: 6, sort: "messages", order: "desc" },
    { key: "find queues", periodMs: 0 },
  );
  /** @type {Feed<Page<Address>>} */
  const addresses = live("addresses", { search, limit: 3 }, { key: "find addresses", periodMs: 0 });
  /** @type {(shape: Match["shape"], name: string, detail: string, base: string) => Match} */
  const match = (shape, name, detail, base) => ({ shape, name, detail, link: href(base) });
  const all = [
    ...(queues.data?.items ?? []).map(({ key, messages }) =>
      match("queue", key, plural(messages, "message"), path`queues/${key}`),
    ),
    ...(addresses.data?.items ?? []).map(({ name }) => match("address", name, "Address", path`addresses/${name}`)),
    ...(search ? places() : []).map(({ shape, title, base }) => match(shape, title, "Page", base)),
  ];
  // The answers may be to what was typed a moment ago.
  return all.filter(({ name }) => name.toLowerCase().includes(search.toLowerCase()));
}

function finder() {
  const state = keep("finder", () => ({ search: "", index: 0 }));
  const found = matches(state.search);
  const index = Math.min(state.index, found.length - 1);
  const open = (/** @type {Match} */ { link }) => {
    closeDialog();
    go(link);
  };
  const input = h("input", {
    ...VERBATIM,
    role: "combobox",
    placeholder: "A queue, an address or a page",
    "aria-label": "Name",
    "aria-expanded": true,
    "aria-controls": "matches",
    "aria-activedescendant": index >= 0 ? `match-${index}` : undefined,
    oninput: (event) => update(state, { search: control(event).value, index: 0 }),
    onkeydown: (event) => {
      const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
      if (!found.length || (!step && event.key !== "Enter")) return;
      event.preventDefault();
      if (step) update(state, { index: (index + step + found.length) % found.length });
      else open(found[index]);
    },
  });
  const options = found.map((each, place) =>
    h(
      "li",
      { id: `match-${place}`, role: "option", "aria-selected": place === index, onclick: () => open(each) },
      icon(each.shape),
      h("span.match-name", each.name),
      h("span.faint", each.detail),
    ),
  );
  return [
    input,
    h("ul.matches", { id: "matches", role: "listbox", "aria-label": "Matches" }, options),
    !found.length && h("p.hint", "Nothing has such a name."),
  ];
}
