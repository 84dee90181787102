// The list of addresses, and one address with its routes.

import { request } from "../core/api.js";
import { h } from "../core/dom.js";
import { live } from "../core/feed.js";
import { count, words } from "../core/format.js";
import { go, href, path } from "../core/route.js";
import { mayChange } from "../core/session.js";
import { askRemoval, numberColumn } from "../parts/columns.js";
import { routingCard } from "../parts/diagram.js";
import { ask } from "../parts/dialog.js";
import { field, labelled, select } from "../parts/fields.js";
import { ROUTINGS, askNewQueue } from "../parts/queue-actions.js";
import { pagedList } from "../parts/table.js";
import { toast } from "../parts/toasts.js";
import { action, addressLink, badge, button, empty, heading, linkButton, loaded, stats } from "../parts/widgets.js";
import { queueList } from "./queues.js";

/** @param {Address} address */
const routingBadges = ({ routing }) =>
  routing.map((kind) => badge(words(kind), kind === "multicast" ? "info" : "plain"));

/** @type {Column<Address>[]} */
const COLUMNS = [
  {
    label: "Name",
    sort: "name",
    kind: "main",
    cell: (address) => h("div.badged", addressLink(address.name), routingBadges(address)),
  },
  numberColumn("Queues", "queues"),
  numberColumn("Messages", "messages"),
  numberColumn("Consumers", "consumers"),
  numberColumn("Routed", "routed", true),
  numberColumn("Unrouted", "unrouted", true),
];

/** @param {string} [name] */
export function addressesPage(name) {
  if (name !== undefined) return addressPage(name);
  return [
    heading("Addresses", {
      about: "Producers send to an address, which routes to its queues. A topic is a multicast address.",
      actions: action("New address", askNewAddress, { icon: "add", kind: "primary" }),
    }),
    pagedList({
      url: "addresses",
      noun: "addresses",
      columns: COLUMNS,
      key: (address) => address.name,
      sorting: { sort: "name" },
      whenEmpty: empty("address", "No addresses yet", "An address appears when a client first uses it."),
    }),
  ];
}

function askNewAddress() {
  ask({
    title: "New address",
    verb: "Create",
    fields: () => [
      field("Name", "name", { required: true }),
      labelled("Routing", select([...ROUTINGS, ["anycast multicast", "Both"]], { name: "routing" })),
    ],
    run: async ({ name, routing }) => {
      await request("POST", "addresses", { body: { name, routing: routing.split(" ") } });
      toast("good", `Created the address ${name}.`);
      go(href(path`addresses/${name}`));
    },
  });
}

/** @param {string} name */
function addressPage(name) {
  const url = path`addresses/${name}`;
  /** @type {Feed<Address>} */
  const found = live(url);
  const shown = found.error?.status === 404 ? undefined : found.data;
  const removal = {
    verb: "Delete",
    noun: "address",
    url,
    text: [h("strong", name), " can be deleted once it has no queues."],
    done: `Deleted the address ${name}.`,
    then: () => go(href("addresses")),
  };
  const actions = shown &&
    mayChange() && [
      linkButton("Send", href("send", { address: name }), { icon: "send" }),
      button("New queue", () => askNewQueue(shown), { icon: "add" }),
      button("Delete", () => askRemoval(removal), { icon: "remove", kind: "danger" }),
    ];
  return [
    heading(name, { trail: [["Addresses", href("addresses")]], badges: shown && routingBadges(shown), actions }),
    loaded(found, (address) => [
      stats([
        ["Messages", count(address.messages)],
        ["Queues", count(address.queues)],
        ["Consumers", count(address.consumers)],
        ["Routed", count(address.routed)],
        ["Unrouted", count(address.unrouted)],
      ]),
      routingCard(name),
      queueList({ address: name }, empty("queue", "No queues", "Until it has one, what is sent here is not kept.")),
    ]),
  ];
}
