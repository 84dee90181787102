// The broker at a glance.

import { h } from "../core/dom.js";
import { live } from "../core/feed.js";
import { age, count, plural } from "../core/format.js";
import { attention } from "../parts/attention.js";
import { charts, currentRate, history } from "../parts/history.js";
import { card, code, facts, fullMoment, heading, loaded, stats } from "../parts/widgets.js";
import { usageCard } from "./store.js";

export function overviewPage() {
  /** @type {Feed<Overview>} */
  const overview = live("overview");
  const past = history();
  const { data } = overview;
  return [
    heading("Overview", { about: data && `${data.name} · FerryMQ ${data.version} · up for ${age(data.started_at)}` }),
    loaded(overview, (broker) => [
      stats([
        ["Messages", count(broker.messages), `in ${plural(broker.queues, "queue")}`],
        ["In", currentRate(past, "enqueued"), `${count(broker.enqueued)} in all`],
        ["Out", currentRate(past, "acknowledged"), `${count(broker.acknowledged)} in all`],
        ["Oldest message", broker.oldest_at ? age(broker.oldest_at) : "–", `${count(broker.in_flight)} in flight`],
        ["Connections", count(broker.connections), plural(broker.consumers, "consumer")],
      ]),
      attention(broker),
      charts(past, "broker"),
      h("div.columns", usageCard(broker), brokerCard(broker)),
    ]),
  ];
}

/** @param {Overview} broker */
function brokerCard({ connectors, node_id, started_at, addresses, scheduled, expired, dead_lettered }) {
  return card(
    "Broker",
    facts([
      ["Listens on", connectors.map((url) => h("div", code(url)))],
      ["Node", code(node_id)],
      ["Started", fullMoment(started_at)],
      ["Addresses", count(addresses)],
      ["Scheduled", count(scheduled)],
      ["Since the start", `${count(expired)} expired, ${count(dead_lettered)} dead-lettered`],
    ]),
  );
}
