// Running and recent operations on messages, whoever started them.

import { now } from "../core/clock.js";
import { h } from "../core/dom.js";
import { count, duration, words } from "../core/format.js";
import { toolsColumn } from "../parts/columns.js";
import { cancel, progress } from "../parts/operation.js";
import { pagedList } from "../parts/table.js";
import { badge, button, code, empty, figure, heading, moment, prose, queueLink } from "../parts/widgets.js";

/** @type {Record<Operation["state"], import("../parts/widgets.js").Tone>} */
const TONES = { running: "info", done: "good", failed: "bad", cancelled: "warning" };

/** @param {Operation} operation */
function state(operation) {
  if (operation.state !== "running") return badge(words(operation.state), TONES[operation.state]);
  return h("div.share", progress(operation), `${count(operation.examined)} of ${count(operation.total)}`);
}

export function operationsPage() {
  /** @type {Column<Operation>[]} */
  const columns = [
    {
      label: "Operation",
      kind: "main",
      cell: ({ kind, queue, to, selector, error, held_back, skip_cause }) => [
        h("div", h("strong", words(kind)), " ", queueLink(queue), to && [" to ", queueLink(to)]),
        selector && h("small", code(selector)),
        [error, held_back, skip_cause].map((text) => text && h("small", prose(text))),
      ],
    },
    { label: "State", cell: state },
    { label: "Affected", kind: "number", cell: ({ affected }) => figure(affected) },
    { label: "Skipped", kind: "number", isMinor: true, cell: ({ skipped }) => figure(skipped) },
    { label: "By", isMinor: true, cell: ({ user }) => user },
    { label: "Started", cell: ({ started_at }) => moment(started_at) },
    {
      label: "Took",
      kind: "number",
      isMinor: true,
      cell: ({ started_at, ended_at }) => duration((ended_at ?? now()) - started_at),
    },
    ...toolsColumn(
      (/** @type {Operation} */ row) =>
        row.state === "running" && button("Cancel", () => cancel(row), { kind: "small" }),
    ),
  ];
  const whenEmpty = empty(
    "operation",
    "No operations yet",
    "Purges, moves, retries and the like show here, with their progress.",
  );
  return [
    heading("Operations", {
      about: "Running and recent work on messages, from the console, the command line or the API.",
    }),
    pagedList({
      url: "operations",
      noun: "operations",
      columns,
      key: ({ id }) => id,
      sorting: { sort: "started_at", order: "desc" },
      whenEmpty,
    }),
  ];
}
