// A queue's messages: searched by selector, selected, and acted on. They load once, so that none moves under the pointer.

import { request } from "../core/api.js";
import { control, h } from "../core/dom.js";
import { feed } from "../core/feed.js";
import { bytes, count, plural, words } from "../core/format.js";
import { href, path, route, setQuery, withQuery } from "../core/route.js";
import { keep, redraw } from "../core/screen.js";
import { mayChange } from "../core/session.js";
import { VERBATIM } from "./fields.js";
import { icon } from "./icons.js";
import { askOperation } from "./operation.js";
import { table } from "./table.js";
import { NONE, action, button, empty, figure, iconButton, loaded, moment } from "./widgets.js";

const PAGE_SIZE = 50;
/** The broker ends a search after its time budget. It is taken up again this often before the user is asked. */
const MAX_ROUNDS = 10;

/** @param {string} key @param {Query} query @param {AbortSignal} signal @returns {Promise<MessageRows>} */
async function search(key, query, signal) {
  for (let round = 1, { after } = query; ; round++) {
    /** @type {MessageRows} */
    const found = await request("GET", withQuery(path`queues/${key}/messages`, { ...query, after, limit: PAGE_SIZE }), {
      signal,
    });
    if (found.items.length || found.next === null || round === MAX_ROUNDS) return found;
    after = found.next;
  }
}

/** The dead letters of one message from several queues share their id. @param {MessageRow} row */
const rowKey = ({ id, dead_letter }) => `${id} ${dead_letter?.origin}`;

/** @param {Queue} queue */
export function messageList(queue) {
  const { key } = queue;
  const [selector, cause, after] = ["selector", "cause", "after"].map((name) => route().query[name] || undefined);
  const question = JSON.stringify([selector, cause, after]);
  /** @type {Feed<MessageRows>} */
  const page = feed(`messages ${key}`, (signal) => search(key, { selector, cause, after }, signal), {
    question,
    periodMs: 0,
  });
  const picks = keep(`picks ${key} ${question}`, () => /** @type {Set<Id>} */ (new Set()));
  const earlier = keep(`cursors ${key} ${selector} ${cause}`, () => /** @type {(string | undefined)[]} */ ([]));
  const { items = [], next = null } = (!page.isStale && page.data) || {};
  const forward = () => {
    earlier.push(after);
    setQuery({ after: next });
  };
  const rows = (/** @type {MessageRows} */ found) => {
    if (found.items.length) return table("Messages", columns(queue, found.items, picks), found.items, rowKey, page);
    if (found.next !== null)
      return empty("search", "No match so far", "There is more of the queue to search.", button("Search on", forward));
    if (selector || cause || after) return empty("search", after ? "No more messages" : "No message matches");
    return empty(
      "queue",
      "No messages are waiting",
      queue.scheduled > 0 && "Scheduled messages show here once they are due.",
    );
  };
  return h(
    "section.card",
    { "aria-label": "Messages" },
    h(
      "div.toolbar",
      selectorBox(selector, () => page.load()),
      h(
        "div.pager",
        iconButton("retry", "Reload", () => page.load()),
        iconButton("previous", "Previous page", () => setQuery({ after: earlier.pop() }), {
          disabled: !after,
          "data-key": "[",
        }),
        iconButton("next", "Next page", forward, { disabled: next === null, "data-key": "]" }),
      ),
    ),
    cause &&
      h(
        "div.toolbar.filter",
        h("span", "Only those with the cause ", h("strong", cause)),
        button("Show all", () => setQuery({ cause: null, after: null }), { kind: "small" }),
      ),
    mayChange() &&
      items.length > 0 &&
      bulkBar(
        queue,
        items.filter(({ id }) => picks.has(id)),
        { selector, cause },
        () => picks.clear(),
      ),
    loaded(page, rows),
  );
}

/** @param {string | undefined} selector @param {() => void} reload */
function selectorBox(selector, reload) {
  const onsubmit = (/** @type {SubmitEvent} */ event) => {
    event.preventDefault();
    const typed = control(event).querySelector("input")?.value.trim() ?? "";
    if (typed === (selector ?? "")) reload();
    setQuery({ selector: typed, after: null });
  };
  const input = h("input.mono", {
    ...VERBATIM,
    type: "search",
    value: selector,
    "aria-label": "Selector",
    placeholder: "region = 'EU' AND JMSPriority > 4",
  });
  return h("form.selector", { onsubmit }, h("label.search", icon("search"), input), h("button.button", "Search"));
}

/** @param {Queue} queue @param {MessageRow[]} picked @param {Choice} filter @param {() => void} then */
function bulkBar({ key, is_dead_letter_queue, messages }, picked, filter, then) {
  const ids = picked.map(({ id }) => id);
  const origins = [...new Set(picked.map(({ dead_letter }) => dead_letter?.origin || undefined))];
  const isFiltered = Boolean(filter.selector || filter.cause);
  /** @type {[Choice, string, string]} */
  const [choice, subject, label] = ids.length
    ? [
        { ids, origin: origins.length === 1 ? origins[0] : undefined },
        plural(ids.length, "message"),
        `${count(ids.length)} selected`,
      ]
    : isFiltered
      ? [filter, "all matching messages", "All that match"]
      : [{ all: true, max: messages }, `all ${plural(messages, "message")}`, `All ${plural(messages, "message")}`];
  const offer = (/** @type {"retry" | "move" | "copy" | "delete"} */ kind) =>
    action(ids.length ? words(kind) : `${words(kind)} all`, () => askOperation(kind, key, choice, subject, then), {
      icon: kind === "delete" ? "remove" : kind,
      kind: kind === "delete" ? "small danger" : "small",
    });
  return h(
    "div.toolbar.bulk",
    { class: ids.length > 0 && "picked" },
    h("span", { role: "status" }, label),
    h("div.actions", is_dead_letter_queue && offer("retry"), offer("move"), offer("copy"), offer("delete")),
  );
}

/** @param {string} label @param {MessageRow[]} rows @param {Set<Id>} picks */
function pickBox(label, rows, picks) {
  const picked = rows.filter(({ id }) => picks.has(id)).length;
  const checked = picked === rows.length;
  const onchange = () => {
    for (const { id } of rows) picks[checked ? "delete" : "add"](id);
    redraw();
  };
  return h("input", {
    type: "checkbox",
    "aria-label": label,
    checked,
    indeterminate: picked > 0 && !checked,
    onchange,
  });
}

/** @param {Queue} queue @param {MessageRow[]} rows @param {Set<Id>} picks */
function columns({ key, is_dead_letter_queue }, rows, picks) {
  /** @type {(Column<MessageRow> | false)[]} */
  const all = [
    mayChange() && {
      label: "Select",
      kind: "pick",
      head: pickBox("Select this page", rows, picks),
      cell: (row) => pickBox(`Select ${row.message_id ?? row.id}`, [row], picks),
    },
    {
      label: "Message",
      kind: "main",
      cell: ({ id, message_id, preview, body_kind, dead_letter }) =>
        h(
          "a.message-link",
          { href: href(path`queues/${key}/messages/${id}`, { origin: dead_letter?.origin }) },
          h(
            "span.preview",
            preview?.trim() || h("span.faint", body_kind === "empty" ? "No body" : `${words(body_kind)} body`),
          ),
          h("small", message_id ?? `#${id}`),
        ),
    },
    is_dead_letter_queue && {
      label: "Failed in",
      cell: ({ dead_letter }) => h("span", { title: dead_letter?.cause }, dead_letter?.origin ?? NONE),
    },

    { label: "Priority", kind: "number", isMinor: true, cell: ({ priority }) => priority },
    { label: "Deliveries", kind: "number", isMinor: true, cell: ({ delivery_count }) => figure(delivery_count) },
    { label: "Size", kind: "number", cell: ({ size_bytes }) => bytes(size_bytes) },
    { label: "Sent", kind: "number", cell: ({ sent_at }) => moment(sent_at) },
  ];
  return all.filter((column) => column !== false);
}
