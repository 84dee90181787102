// Where messages are kept, and how much room is left.

import { h } from "../core/dom.js";
import { live } from "../core/feed.js";
import { bytes, percent } from "../core/format.js";
import { usageTone, usedShare } from "../parts/attention.js";
import { bar, card, code, facts, heading, loaded, notice, prose } from "../parts/widgets.js";

export function storePage() {
  /** @type {Feed<Overview>} */
  const overview = live("overview");
  return [
    heading("Store", { about: "Where messages are kept, and how much room is left." }),
    loaded(overview, (broker) => {
      const { kind, location, is_persistent, holding_back } = broker.store;
      const details = facts([
        ["Kind", kind],
        ["Location", location && code(location)],
        ["Durable messages", is_persistent ? "Survive a restart" : "Are lost at a restart"],
        ["Producers", holding_back ? "Held back" : "Not held back by the store"],
      ]);
      return [
        holding_back && notice("bad", h("strong", "Producers are held back. "), prose(holding_back)),
        h("div.columns", usageCard(broker), card("Details", details)),
      ];
    }),
  ];
}

/** @param {string} label @param {number | null} share @param {string} text */
function gauge(label, share, text) {
  const figures = h("span", text, share !== null && h("strong", percent(share)));
  return h(
    "div.gauge",
    h("div", h("span.label", label), figures),
    share !== null && bar(share, label, usageTone(share)),
  );
}

/** @param {string} label @param {Usage} usage */
function usageGauge(label, usage) {
  const { used_bytes, limit_bytes } = usage;
  if (!limit_bytes) return gauge(label, null, `${bytes(used_bytes)}, with no limit`);
  return gauge(label, usedShare(usage), `${bytes(used_bytes)} of ${bytes(limit_bytes)}`);
}

/** @param {Overview} broker */
export function usageCard({ memory, store }) {
  return card(
    "Room",
    h(
      "div.stack.padded",
      usageGauge("Memory", memory),
      store.is_persistent && usageGauge("Store", store),
      store.temporary && usageGauge("Temporary store", store.temporary),
      store.disk_share !== null && gauge("The store's disk", store.disk_share, "with all other files"),
    ),
  );
}
