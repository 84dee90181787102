// Tables, and lists that the broker searches, sorts and pages, so that their length costs the browser nothing.

import { control, h } from "../core/dom.js";
import { live } from "../core/feed.js";
import { count } from "../core/format.js";
import { route, setQuery } from "../core/route.js";
import { VERBATIM } from "./fields.js";
import { icon } from "./icons.js";
import { button, empty, iconButton, loaded } from "./widgets.js";

const PAGE_SIZE = 50;

/**
 * @template T
 * @typedef {object} Column
 * @property {string} label
 * @property {(row: T) => Child} cell
 * @property {string} [sort] The field that the broker sorts it by.
 * @property {"main" | "number" | "wide" | "pick" | "tools"} [kind]
 * @property {boolean} [startsAscending] Numbers are otherwise sorted from the highest first.
 * @property {boolean} [isMinor] Left out on a narrow screen.
 * @property {Child} [head] Shown in place of the label.
 */
/** @typedef {{sort?: string, order?: string}} Sorting */
/** @typedef {(changes: Query) => void} Change */

/**
 * @template T
 * @param {string} label @param {Column<T>[]} columns @param {T[]} rows @param {(row: T) => Id} key
 * @param {{sorting?: Sorting, change?: Change, isStale?: boolean}} [options]
 */
export function table(label, columns, rows, key, { sorting, change, isStale } = {}) {
  const look = (/** @type {Column<T>} */ { kind, isMinor }) => [kind, isMinor && "minor"].filter(Boolean).join(" ");
  const heads = columns.map((column) => {
    const order = column.sort && sorting?.sort === column.sort ? (sorting.order ?? "asc") : undefined;
    const props = { scope: "col", class: look(column), "aria-sort": order && `${order}ending` };
    if (change && column.sort) return h("th.sortable", props, sorter(column, order, change));
    return h("th", props, column.head ?? h("span", { class: column.kind === "tools" && "unseen" }, column.label));
  });
  const cells = (/** @type {T} */ row) =>
    columns.map((column) => h("td", { class: look(column), "data-label": column.label }, column.cell(row)));
  return h(
    "div.table",
    h(
      "table",
      { "aria-label": label, "aria-busy": isStale },
      h("thead", h("tr", heads)),
      h(
        "tbody",
        rows.map((row) => h("tr", { key: key(row) }, cells(row))),
      ),
    ),
  );
}

/** @param {Omit<Column<unknown>, "cell">} column @param {string | undefined} order @param {Change} change */
function sorter({ label, sort, kind, startsAscending }, order, change) {
  const isDescendingNext = order ? order === "asc" : kind === "number" && !startsAscending;
  const onclick = () => change({ sort, order: isDescendingNext ? "desc" : "asc", offset: null });
  return h("button", { type: "button", onclick }, label, order && icon(order === "asc" ? "up" : "down"));
}

/**
 * Its search, order and page are in the URL.
 * @template T
 * @param {object} list
 * @param {string} list.url
 * @param {string} list.noun What the rows are, in the plural.
 * @param {Column<T>[]} list.columns
 * @param {(row: T) => Id} list.key
 * @param {Child} list.whenEmpty
 * @param {Query} [list.filter]
 * @param {Sorting} [list.sorting] The order until the user picks one.
 * @param {Child} [list.tools]
 * @param {string} [list.prefix] Keeps the URL's parameters apart from those of another list on the page.
 */
export function pagedList({ url, noun, columns, key, whenEmpty, filter, sorting: usual = {}, tools, prefix = "" }) {
  const [search = "", sort, order, from] = ["search", "sort", "order", "offset"].map(
    (name) => route().query[prefix + name],
  );
  /** @type {Change} */
  const change = (changes) =>
    setQuery(Object.fromEntries(Object.entries(changes).map(([name, value]) => [prefix + name, value])));
  const sorting = sort ? { sort, order } : usual;
  const offset = Math.max(Math.floor(Number(from)) || 0, 0);
  /** @type {Feed<Page<T>>} */
  const page = live(
    url,
    { ...filter, search, ...sorting, offset, limit: PAGE_SIZE },
    { key: `list ${route().base} ${url}` },
  );
  const searchBox = h("input", {
    ...VERBATIM,
    type: "search",
    value: search,
    placeholder: `Search ${noun}`,
    "aria-label": `Search ${noun}`,
    oninput: (event) => change({ search: control(event).value, offset: null }),
  });
  const rows = (/** @type {Page<T>} */ { items, total }) => {
    if (items.length) return table(noun, columns, items, key, { sorting, change, isStale: page.isStale });
    if (total)
      return empty(
        "search",
        "The list ends before this page",
        null,
        button("First page", () => change({ offset: null })),
      );
    if (!search) return whenEmpty;
    return empty(
      "search",
      `No ${noun} match “${search}”`,
      null,
      button("Clear the search", () => change({ search: null })),
    );
  };
  const isBare = page.data?.total === 0 && !page.isStale && !search && !tools;
  return h(
    "section.card",
    { key: url },
    !isBare &&
      h(
        "div.toolbar",
        h("label.search", icon("search"), searchBox, h("kbd", "/")),
        tools,
        page.data && pager(page.data, change),
      ),
    loaded(page, rows),
  );
}

/** @param {Page<unknown>} page @param {Change} change */
function pager({ items, total, offset }, change) {
  if (!items.length) return null;
  const end = offset + items.length;
  const turn = (/** @type {number} */ to) => () => change({ offset: to > 0 ? to : null });
  return h(
    "div.pager",
    h("span", `${count(offset + 1)}–${count(end)} of ${count(total)}`),
    total > items.length && [
      iconButton("previous", "Previous page", turn(offset - PAGE_SIZE), { disabled: offset === 0, "data-key": "[" }),
      iconButton("next", "Next page", turn(end), { disabled: end >= total, "data-key": "]" }),
    ],
  );
}
