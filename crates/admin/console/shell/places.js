// The console's pages.

import { mayChange } from "../core/session.js";
import { addressesPage } from "../pages/addresses.js";
import { connectionsPage, consumersPage, producersPage } from "../pages/clients.js";
import { deadLettersPage } from "../pages/dead-letters.js";
import { jobsPage } from "../pages/jobs.js";
import { operationsPage } from "../pages/operations.js";
import { overviewPage } from "../pages/overview.js";
import { queuesPage } from "../pages/queues.js";
import { sendPage } from "../pages/send.js";
import { storePage } from "../pages/store.js";
import { subscriptionsPage } from "../pages/subscriptions.js";
import { transactionsPage } from "../pages/transactions.js";

/**
 * @typedef {object} Place
 * @property {string} group
 * @property {string} title
 * @property {string} base The first part of its path.
 * @property {import("../parts/icons.js").Icon} shape
 * @property {string} key Leads there after `g`.
 * @property {(...rest: string[]) => Child} view Takes the rest of the path.
 */

/** @type {Place[]} */
const PLACES = [
  { group: "", title: "Overview", base: "", shape: "overview", key: "o", view: overviewPage },
  { group: "Messaging", title: "Queues", base: "queues", shape: "queue", key: "q", view: queuesPage },
  { group: "Messaging", title: "Dead letters", base: "dead-letters", shape: "dead", key: "d", view: deadLettersPage },
  { group: "Messaging", title: "Addresses", base: "addresses", shape: "address", key: "a", view: addressesPage },
  {
    group: "Messaging",
    title: "Subscriptions",
    base: "subscriptions",
    shape: "subscription",
    key: "u",
    view: subscriptionsPage,
  },
  { group: "Messaging", title: "Send", base: "send", shape: "send", key: "m", view: sendPage },
  { group: "Clients", title: "Connections", base: "connections", shape: "connection", key: "c", view: connectionsPage },
  { group: "Clients", title: "Consumers", base: "consumers", shape: "consumer", key: "n", view: consumersPage },
  { group: "Clients", title: "Producers", base: "producers", shape: "producer", key: "p", view: producersPage },
  { group: "Broker", title: "Scheduled jobs", base: "jobs", shape: "clock", key: "j", view: jobsPage },
  {
    group: "Broker",
    title: "Transactions",
    base: "transactions",
    shape: "transaction",
    key: "t",
    view: transactionsPage,
  },
  { group: "Broker", title: "Store", base: "store", shape: "store", key: "s", view: storePage },
  { group: "Broker", title: "Operations", base: "operations", shape: "operation", key: "r", view: operationsPage },
];

/** Those that are offered to this user. */
export function places() {
  return PLACES.filter(({ view }) => view !== sendPage || mayChange());
}

/** @param {string} base */
export function placeAt(base) {
  return PLACES.find((place) => place.base === base);
}
