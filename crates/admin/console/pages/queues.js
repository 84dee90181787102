// The list of queues.

import { h } from "../core/dom.js";
import { age, bytes } from "../core/format.js";
import { route, setQuery } from "../core/route.js";
import { numberColumn } from "../parts/columns.js";
import { askNewQueue } from "../parts/queue-actions.js";
import { pagedList } from "../parts/table.js";
import { NONE, action, empty, heading, queueLink, segments } from "../parts/widgets.js";
import { messagePage } from "./message.js";
import { queueBadges, queuePage } from "./queue.js";

/** @type {Column<Queue>[]} */
const COLUMNS = [
  {
    label: "Name",
    sort: "name",
    kind: "main",
    cell: (queue) => [
      h("div.badged", queueLink(queue.key, queue.name), queueBadges(queue)),
      queue.address !== queue.name && h("small", `on ${queue.address}`),
    ],
  },
  numberColumn("Messages", "messages"),
  numberColumn("In flight", "in_flight", true),
  numberColumn("Consumers", "consumers"),
  {
    label: "Oldest",
    sort: "oldest_at",
    kind: "number",
    startsAscending: true,
    cell: ({ oldest_at }) => (oldest_at ? age(oldest_at) : NONE),
  },
  numberColumn("Enqueued", "enqueued", true),
  numberColumn("Acknowledged", "acknowledged", true),
  {
    label: "Size",
    sort: "size_bytes",
    kind: "number",
    isMinor: true,
    cell: ({ size_bytes }) => (size_bytes ? bytes(size_bytes) : NONE),
  },
];

/** @param {Query} filter @param {Child} whenEmpty @param {Child} [tools] */
export function queueList(filter, whenEmpty, tools) {
  return pagedList({
    url: "queues",
    noun: "queues",
    columns: COLUMNS,
    key: ({ key }) => key,
    sorting: { sort: "name" },
    filter,
    whenEmpty,
    tools,
  });
}

/** @param {string} [key] @param {string} [tab] @param {string} [id] */
export function queuesPage(key, tab, id) {
  if (key !== undefined) return id === undefined ? queuePage(key, tab) : messagePage(key, id);
  const { show = "" } = route().query;
  const whenEmpty = {
    stuck: empty("good", "No queue is stuck"),
    dead: empty("dead", "No dead-letter queue", "One appears with the first message that cannot be delivered."),
  }[show];
  return [
    heading("Queues", { actions: action("New queue", () => askNewQueue(), { icon: "add", kind: "primary" }) }),
    queueList(
      { stuck: show === "stuck" || null, dead_letters: show === "dead" || null },
      whenEmpty ??
        empty("queue", "No queues yet", "A queue appears when a client first sends to it or consumes from it."),
      segments(
        "Show",
        [
          ["", "All"],
          ["stuck", "Stuck"],
          ["dead", "Dead letters"],
        ],
        show,
        (value) => setQuery({ show: value, offset: null }),
      ),
    ),
  ];
}
