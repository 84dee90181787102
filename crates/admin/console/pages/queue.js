// One queue.

import { h } from "../core/dom.js";
import { live } from "../core/feed.js";
import { age, bytes, count, duration, words } from "../core/format.js";
import { href, path } from "../core/route.js";
import { mayChange } from "../core/session.js";
import { routingCard } from "../parts/diagram.js";
import { charts, currentRate, history } from "../parts/history.js";
import { messageList } from "../parts/messages.js";
import { askDeleteQueue, askPurge, togglePause } from "../parts/queue-actions.js";
import { causeName, whyPanel } from "../parts/why.js";
import { addressLink, badge, button, card, code, facts, heading, linkButton, loaded, stats } from "../parts/widgets.js";
import { consumerList } from "./clients.js";

/** @param {Queue} queue */
export function queueBadges({ stuck, is_paused, is_dead_letter_queue, is_temporary }) {
  return [
    stuck && stuck !== "paused" && badge(causeName(stuck), "bad"),
    is_paused && badge("Paused", "warning"),
    is_dead_letter_queue && badge("Dead letters", "info"),
    is_temporary && badge("Temporary"),
  ];
}

/** @param {string} key @param {string} [tab] */
export function queuePage(key, tab = "") {
  /** @type {Feed<Queue>} */
  const found = live(path`queues/${key}`);
  const past = history(key);
  const shown = found.error?.status === 404 ? undefined : found.data;
  return [
    heading(shown?.name ?? key, {
      trail: [["Queues", href("queues")]],
      badges: shown && queueBadges(shown),
      about: shown && [
        `${words(shown.routing)} on `,
        addressLink(shown.address),
        shown.filter && [", if ", code(shown.filter)],
      ],
      actions: shown && actions(shown),
    }),
    loaded(found, (queue) => {
      /** @type {[string, string, () => Child, number?][]} */
      const tabs = [
        ["", "Charts", () => charts(past, "queue")],
        ["messages", "Messages", () => messageList(queue), queue.messages],
        ["consumers", "Consumers", () => consumerList({ queue: key }), queue.consumers],
        ["routing", "Routing", () => routingCard(queue.address, queue.key)],
        ["settings", "Settings", () => settings(queue)],
      ];
      const current = tabs.find(([name]) => name === tab) ?? tabs[0];
      const links = tabs.map(([name, label, , total]) => {
        const props = {
          href: href(name ? path`queues/${key}/${name}` : path`queues/${key}`),
          "aria-current": name === current[0] ? "page" : undefined,
        };
        return h("a", props, label, total !== undefined && h("span.tally", count(total)));
      });
      return [
        whyPanel(queue),
        stats([
          ["Messages", count(queue.messages), bytes(queue.size_bytes)],
          ["In", currentRate(past, "enqueued"), `${count(queue.enqueued)} in all`],
          ["Out", currentRate(past, "acknowledged"), `${count(queue.acknowledged)} in all`],
          ["Oldest message", queue.oldest_at ? age(queue.oldest_at) : "–", `${count(queue.expired)} expired`],
          ["In flight", count(queue.in_flight), `${count(queue.scheduled)} scheduled`],
        ]),
        h("nav.tabs", { "aria-label": "This queue" }, links),
        current[2](),
      ];
    }),
  ];
}

/** @param {Queue} queue */
function actions(queue) {
  const { key, is_paused, is_dead_letter_queue } = queue;
  return [
    is_dead_letter_queue && linkButton("By cause", href(path`dead-letters/${key}`), { icon: "dead" }),
    mayChange() && [
      linkButton(
        "Send",
        href("send", {
          address: queue.address,
          routing: queue.routing,
          queue: queue.name === queue.address ? null : queue.name,
        }),
        { icon: "send" },
      ),
      button(is_paused ? "Resume" : "Pause", () => togglePause(queue), { icon: is_paused ? "resume" : "pause" }),
      button("Purge", () => askPurge(queue), { icon: "purge", kind: "danger" }),
      button("Delete", () => askDeleteQueue(queue), { icon: "remove", kind: "danger" }),
    ],
  ];
}

/** The API has a setting's unit at the end of its name. @param {[string, unknown]} setting @returns {[string, Child]} */
function describe([name, value]) {
  const label = words(name.replace(/^is_|_(ms|bytes)$/g, ""));
  if (value === null) return [label, h("span.faint", "Not set")];
  if (typeof value === "boolean") return [label, value ? "Yes" : "No"];
  if (typeof value !== "number") return [label, typeof value === "string" ? value : JSON.stringify(value)];
  return [
    label,
    name.endsWith("_ms") ? duration(value) : name.endsWith("_bytes") ? bytes(value) : value.toLocaleString("en"),
  ];
}

/** @param {Queue} queue */
function settings({ is_durable, is_temporary, settings: policy }) {
  const all = Object.entries({ is_durable, is_temporary, ...policy });
  const list = (/** @type {boolean} */ areSwitches) =>
    facts(all.filter(([, value]) => (typeof value === "boolean") === areSwitches).map(describe));
  return h("div.columns.settings", card("Behaviour", list(true)), card("Limits and keys", list(false)));
}
