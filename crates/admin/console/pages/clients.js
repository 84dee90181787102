// Connections, and their consumers and producers.

import { h } from "../core/dom.js";
import { live } from "../core/feed.js";
import { count, protocolName } from "../core/format.js";
import { go, href, path } from "../core/route.js";
import { askRemoval, numberColumn, removalButton, toolsColumn } from "../parts/columns.js";
import { pagedList } from "../parts/table.js";
import {
  NONE,
  action,
  addressLink,
  badge,
  code,
  connectionLink,
  empty,
  heading,
  loaded,
  queueLink,
  stats,
} from "../parts/widgets.js";

/** Clients spell "no limit" as the largest number that they have. */
const UNLIMITED = 2 ** 31 - 1;

/** @type {Column<Client>} */
const PROTOCOL = { label: "Protocol", sort: "protocol", cell: ({ protocol }) => protocolName(protocol) };
/** @type {Column<Client>} */
const USER = { label: "User", sort: "user", isMinor: true, cell: ({ user }) => user ?? NONE };

/** @param {Id} connection @param {Client} client */
function who(connection, { client_id, peer }) {
  return [connectionLink(connection, client_id || peer), client_id && h("small", peer)];
}

/** @param {Connection} connection @returns {import("../parts/columns.js").Removal} */
function closing({ id, client_id, peer }) {
  return {
    verb: "Close",
    noun: "connection",
    url: path`connections/${id}`,
    text: [
      h("strong", client_id || peer),
      " is cut off, and may connect again. What it has not acknowledged is redelivered.",
    ],
    done: "Closed the connection.",
  };
}

/** @param {string} [id] */
export function connectionsPage(id) {
  if (id !== undefined) return connectionPage(id);
  /** @type {Column<Connection>[]} */
  const columns = [
    { label: "Client", sort: "client_id", kind: "main", cell: (connection) => who(connection.id, connection) },
    PROTOCOL,
    USER,
    numberColumn("Sessions", "sessions", true),
    numberColumn("Consumers", "consumers"),
    numberColumn("Producers", "producers"),
    ...toolsColumn((/** @type {Connection} */ connection) => removalButton(closing(connection))),
  ];
  const whenEmpty = empty(
    "connection",
    "No client is connected",
    "The overview lists the ports that the broker listens on.",
  );
  return [
    heading("Connections"),
    pagedList({ url: "connections", noun: "connections", columns, key: (row) => row.id, whenEmpty }),
  ];
}

/** @param {string} id */
function connectionPage(id) {
  /** @type {Feed<Connection>} */
  const found = live(path`connections/${id}`);
  const shown = found.error?.status === 404 ? undefined : found.data;
  return [
    heading(shown?.client_id || `Connection #${id}`, {
      trail: [["Connections", href("connections")]],
      badges: shown && badge(protocolName(shown.protocol)),
      about: shown && `#${id} from ${shown.peer}${shown.user ? `, as ${shown.user}` : ""}`,
      actions:
        shown &&
        action("Close", () => askRemoval({ ...closing(shown), then: () => go(href("connections")) }), {
          icon: "close",
          kind: "danger",
        }),
    }),
    loaded(found, ({ sessions, consumers, producers }) => [
      stats([
        ["Sessions", count(sessions)],
        ["Consumers", count(consumers)],
        ["Producers", count(producers)],
      ]),
      h("h2.section-head", "Consumers"),
      consumerList({ connection: id }, "consumers."),
      h("h2.section-head", "Producers"),
      producerList({ connection: id }, "producers."),
    ]),
  ];
}

export const consumersPage = () => [heading("Consumers"), consumerList({})];
export const producersPage = () => [heading("Producers"), producerList({})];

/** @param {{queue?: string, connection?: Id}} filter @param {string} [prefix] */
export function consumerList(filter, prefix) {
  const closer = (/** @type {Consumer} */ { id, queue, address, client_id, peer }) =>
    removalButton({
      verb: "Close",
      noun: "consumer",
      url: path`consumers/${id}`,
      text: [
        h("strong", client_id || peer),
        ` gets no more from ${queue ?? address}. What it has not acknowledged is redelivered.`,
      ],
      done: "Closed the consumer.",
    });
  /** @type {Column<Consumer>[]} */
  const columns = [
    {
      label: "Queue",
      sort: "queue",
      kind: "main",
      cell: ({ queue, address, selector, is_browser, is_exclusive }) => [
        h(
          "div.badged",
          queue ? queueLink(queue) : [addressLink(address), badge("Subscriber")],
          is_browser && badge("Browser"),
          is_exclusive && badge("Exclusive", "info"),
        ),
        selector && h("small", code(selector)),
      ],
    },
    { label: "Client", sort: "client_id", kind: "wide", cell: (consumer) => who(consumer.connection, consumer) },
    { ...PROTOCOL, isMinor: true },
    {
      label: "Prefetch",
      sort: "prefetch",
      kind: "number",
      cell: ({ prefetch }) => (prefetch >= UNLIMITED ? "No limit" : count(prefetch)),
    },
    numberColumn("In flight", "in_flight"),
    numberColumn("Delivered", "delivered"),
    ...toolsColumn(closer),
  ];
  const whenEmpty = empty(
    "consumer",
    "No consumers",
    !filter.connection && "Messages wait in their queue until a client consumes from it.",
  );
  return pagedList({ url: "consumers", noun: "consumers", columns, key: ({ id }) => id, filter, whenEmpty, prefix });
}

/** @param {{connection?: Id}} filter @param {string} [prefix] */
function producerList(filter, prefix) {
  /** @type {Column<Producer>[]} */
  const columns = [
    { label: "Client", sort: "client_id", kind: "main", cell: (producer) => who(producer.connection, producer) },
    {
      label: "Sends to",
      kind: "wide",
      cell: ({ addresses }) =>
        addresses.length ? addresses.map((name) => h("div", addressLink(name))) : h("span.faint", "Any address"),
    },
    PROTOCOL,
    USER,
  ];
  const whenEmpty = empty(
    "producer",
    "No producers",
    !filter.connection && "A client is listed here while it has a producer open.",
  );
  return pagedList({ url: "producers", noun: "producers", columns, key: ({ id }) => id, filter, whenEmpty, prefix });
}
