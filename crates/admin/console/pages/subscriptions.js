// Subscriptions to topics.

import { h } from "../core/dom.js";
import { plural } from "../core/format.js";
import { path } from "../core/route.js";
import { numberColumn, removalButton, toolsColumn } from "../parts/columns.js";
import { pagedList } from "../parts/table.js";
import { addressLink, badge, code, empty, heading, queueLink } from "../parts/widgets.js";

/** @param {Subscription} subscription */
function remover({ key, name, messages, is_durable }) {
  const text = [h("strong", name), ` is gone for good, with its ${plural(messages, "message")}.`];
  return (
    is_durable &&
    key &&
    removalButton({
      verb: "Delete",
      noun: "subscription",
      url: path`subscriptions/${key}`,
      text,
      done: `Deleted the subscription ${name}.`,
    })
  );
}

export function subscriptionsPage() {
  /** @type {Column<Subscription>[]} */
  const columns = [
    {
      label: "Name",
      sort: "name",
      kind: "main",
      cell: ({ key, name, client_id, is_durable, is_active }) => [
        h(
          "div.badged",
          key ? queueLink(key, name ?? key) : h("span.faint", "Unnamed"),
          is_durable && badge("Durable"),
          is_active ? badge("Active", "good") : badge("Offline", "warning"),
        ),
        client_id && h("small", `of ${client_id}`),
      ],
    },
    {
      label: "Topic",
      sort: "topic",
      kind: "wide",
      cell: ({ topic, filter }) => [addressLink(topic), filter && h("small", code(filter))],
    },
    numberColumn("Messages", "messages"),
    numberColumn("In flight", "in_flight"),
    numberColumn("Enqueued", "enqueued", true),
    numberColumn("Acknowledged", "acknowledged"),
    ...toolsColumn(remover),
  ];
  const whenEmpty = empty("subscription", "No subscriptions", "One appears when a client subscribes to a topic.");
  return [
    heading("Subscriptions", { about: "A durable one keeps collecting messages while its client is offline." }),
    pagedList({
      url: "subscriptions",
      noun: "subscriptions",
      columns,
      key: ({ key, topic }) => key ?? topic,
      whenEmpty,
    }),
  ];
}
