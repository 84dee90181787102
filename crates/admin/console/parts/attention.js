// What an operator should look at first.

import { now } from "../core/clock.js";
import { h } from "../core/dom.js";
import { SELDOM_MS, live } from "../core/feed.js";
import { age, count, percent, plural } from "../core/format.js";
import { href, path } from "../core/route.js";
import { icon } from "./icons.js";
import { card, loaded, prose } from "./widgets.js";
import { causeName } from "./why.js";

const SHOWN = 5;
const NEARLY_FULL = 0.8;

const FULLEST_FIRST = { sort: "messages", order: "desc" };

/** @returns {Feed<Page<Queue>>} */
export function stuckQueues() {
  return live("queues", { stuck: true, ...FULLEST_FIRST, limit: SHOWN }, { key: "stuck", periodMs: SELDOM_MS });
}

/** @returns {Feed<Page<Queue>>} */
export function deadLetterQueues() {
  return live("queues", { dead_letters: true, ...FULLEST_FIRST, limit: 200 }, { key: "dead", periodMs: SELDOM_MS });
}

/** @param {Usage} usage */
export const usedShare = ({ used_bytes, limit_bytes }) => (limit_bytes ? used_bytes / limit_bytes : 0);

/** @param {number} share @returns {import("./widgets.js").Tone} */
export const usageTone = (share) => (share >= 0.95 ? "bad" : share >= NEARLY_FULL ? "warning" : "info");

/** @param {"bad" | "warning" | "plain"} tone @param {string} link @param {string} title @param {Child} text @param {string} next */
function item(tone, link, title, text, next) {
  const shape = icon(tone === "plain" ? "note" : "warning");
  const words = h("span.concern-text", h("strong", title), " ", h("span", text));
  return h(
    "li",
    { key: link },
    h("a.concern", { href: link, class: tone }, shape, words, h("span.concern-next", next, icon("next"))),
  );
}

/** @param {Overview} overview */
export function attention({ memory, store }) {
  const dead = (deadLetterQueues().data?.items ?? []).filter(({ messages }) => messages > 0).slice(0, 3);
  /** @type {Feed<Page<Transaction>>} */
  const prepared = live("transactions", { limit: 50 }, { periodMs: SELDOM_MS });
  const inDoubt = prepared.data?.items.filter(({ prepared_at }) => now() - (prepared_at ?? 0) > 60_000).length;
  const full = Object.entries({ Memory: memory, "The store": store }).filter(
    ([, usage]) => usedShare(usage) >= NEARLY_FULL,
  );

  const list = (/** @type {Page<Queue>} */ { items: stuck, total }) => {
    const items = [
      store.holding_back && item("bad", href("store"), "Producers are held back", prose(store.holding_back), "Store"),
      stuck.map(({ key, stuck: cause, messages, oldest_at }) => {
        const text = [causeName(cause ?? ""), plural(messages, "message"), oldest_at && `oldest ${age(oldest_at)}`];
        return item("bad", href(path`queues/${key}`), key, text.filter(Boolean).join(" · "), "See why");
      }),
      total > stuck.length &&
        item("plain", href("queues", { show: "stuck" }), `${count(total - stuck.length)} more stuck`, "", "See all"),
      full.map(([name, usage]) =>
        item("warning", href("store"), `${name} is nearly full`, `${percent(usedShare(usage))} of its limit`, "Store"),
      ),
      dead.map(({ key, messages }) =>
        item("warning", href(path`dead-letters/${key}`), key, plural(messages, "dead letter"), "See causes"),
      ),
      inDoubt
        ? item("warning", href("transactions"), "Transactions in doubt", "Prepared more than a minute ago", "Resolve")
        : null,
    ]
      .flat()
      .filter(Boolean);
    if (items.length) return h("ul.concerns", items);
    return h(
      "p.all-well",
      icon("good"),
      h("span", h("strong", "Nothing. "), "No queue is stuck, there are no dead letters, and there is room."),
    );
  };
  return card("Needs attention", loaded(stuckQueues(), list));
}
