// The panel that says what holds a queue's messages back, and what to do.

import { h } from "../core/dom.js";
import { live } from "../core/feed.js";
import { words } from "../core/format.js";
import { href, path } from "../core/route.js";
import { icon } from "./icons.js";
import { togglePause } from "./queue-actions.js";
import { action, linkButton, loaded, prose } from "./widgets.js";

const PERIOD_MS = 4000;

/** @type {Record<string, string | undefined>} */
const CAUSE_NAMES = {
  consumer_holds_prefetch: "Consumer holds its prefetch",
  stalled_exclusive: "Stalled exclusive consumer",
  awaiting_store: "Awaiting the store",
  non_destructive: "Non-destructive",
  held_by_transaction: "Held by a transaction",
};

/** @param {string} cause */
export const causeName = (cause) => CAUSE_NAMES[cause] ?? words(cause);

/** @param {Queue} queue */
export function whyPanel(queue) {
  /** @type {Feed<Why>} */
  const why = live(path`queues/${queue.key}/why`, {}, { periodMs: PERIOD_MS });
  return loaded(why, ({ is_stuck, summary, findings }) => {
    const tone = is_stuck ? "bad" : findings.length ? "info" : "good";
    const verdict = h("h2", icon(is_stuck ? "warning" : findings.length ? "note" : "good"), prose(summary));
    // Passing causes come and go, so they stay folded, and the page below stays still.
    const details = h(
      "details",
      { open: is_stuck },
      h("summary", verdict, icon("next")),
      h(
        "ul",
        findings.map((each) => finding(queue, each)),
      ),
    );
    return h("section.why", { class: tone, "aria-label": "Diagnosis" }, findings.length ? details : verdict);
  });
}

/** @param {Queue} queue @param {Finding} found */
function finding(queue, { cause, what, fix, connections }) {
  const remedies = [
    cause === "paused" && action("Resume the queue", () => togglePause(queue), { icon: "resume" }),
    cause === "dead_letters" && linkButton("See them by cause", href(path`dead-letters/${queue.key}`)),
    cause === "offline_subscriber" && linkButton("Subscriptions", href("subscriptions")),
    cause === "scheduled" && linkButton("Scheduled jobs", href("jobs", { search: queue.address })),
    cause === "held_by_transaction" && linkButton("Transactions", href("transactions")),
    cause === "producers_blocked" && linkButton("Memory and store", href("store")),
    connections.slice(0, 3).map((id) => linkButton(`Connection #${id}`, href(path`connections/${id}`))),
  ];
  return h(
    "li.finding",
    { key: cause },
    h("div", h("h3", causeName(cause)), h("p", prose(what))),
    h("div", fix && [h("h3", "What to do"), h("p", prose(fix))], h("div.actions", remedies)),
  );
}
