// One message.

import { API } from "../core/api.js";
import { h } from "../core/dom.js";
import { live } from "../core/feed.js";
import { bytes, protocolName, words } from "../core/format.js";
import { go, href, path, route, withQuery } from "../core/route.js";
import { bodyCard, entryTable } from "../parts/body.js";
import { icon } from "../parts/icons.js";
import { askOperation } from "../parts/operation.js";
import { action, badge, card, code, facts, fullMoment, heading, loaded, notice, queueLink } from "../parts/widgets.js";

/** @param {string} key @param {string} id */
export function messagePage(key, id) {
  const url = path`queues/${key}/messages/${id}`;
  const twin = { origin: route().query.origin };
  /** @type {Feed<Message>} */
  const found = live(url, twin, { periodMs: 0 });
  const shown = found.error?.status === 404 ? undefined : found.data;
  return [
    heading("Message", {
      trail: [
        ["Queues", href("queues")],
        [key, href(path`queues/${key}/messages`)],
      ],
      badges: shown && [badge(words(shown.body_kind)), shown.dead_letter && badge("Dead letter", "bad")],
      about: shown?.message_id && h("span.mono", shown.message_id),
      actions: shown && [
        h("a.button", { href: withQuery(`${API}${url}/body`, twin), download: true }, icon("consumer"), "Download"),
        actions(key, shown),
      ],
    }),
    loaded(found, (message) => [
      message.dead_letter && failure(message.dead_letter),
      h(
        "div.columns.uneven",
        h(
          "div.stack",
          bodyCard(message),
          message.properties.length > 0 &&
            card("Properties", [
              message.are_properties_cut && notice("info", "These are only the first of them."),
              entryTable("Properties", message.properties),
            ]),
        ),
        headers(message),
      ),
    ]),
  ];
}

/** @param {string} key @param {Message} message */
function actions(key, { id, dead_letter }) {
  const leave = () => go(href(path`queues/${key}/messages`));
  const offer = (/** @type {"retry" | "move" | "copy" | "delete"} */ kind) => () =>
    askOperation(
      kind,
      key,
      { ids: [id], origin: dead_letter?.origin || undefined },
      "this message",
      kind === "copy" ? undefined : leave,
    );
  return [
    action("Move", offer("move"), { icon: "move" }),
    action("Copy", offer("copy"), { icon: "copy" }),
    action("Delete", offer("delete"), { icon: "remove", kind: "danger" }),
    dead_letter && action("Retry", offer("retry"), { icon: "retry", kind: "primary" }),
  ];
}

/** @param {NonNullable<Message["dead_letter"]>} deadLetter */
function failure({ cause, origin }) {
  return h(
    "section.why.bad",
    { "aria-label": "Why it failed" },
    h("h2", icon("warning"), h("span", origin ? ["It failed in ", queueLink(origin)] : "It failed")),
    h("p.finding.verbatim", cause),
  );
}

/** @param {Message} message */
function headers(message) {
  return card(
    "Headers",
    facts([
      ["Sent", fullMoment(message.sent_at)],
      ["Expires", fullMoment(message.expires_at) ?? "Never"],
      ["Size", bytes(message.size_bytes)],
      ["Durable", message.is_durable ? "Yes" : "No"],
      ["Priority", message.priority],
      ["Deliveries", message.delivery_count],
      ["Correlation id", message.correlation_id && code(message.correlation_id)],
      ["Type", message.type],
      ["Reply to", message.reply_to],
      ["Group", message.group],
      ["User", message.user],
      ["Protocol", protocolName(message.protocol)],
    ]),
  );
}
