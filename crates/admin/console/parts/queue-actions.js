// Changes to a queue as a whole.

import { request } from "../core/api.js";
import { h } from "../core/dom.js";
import { plural } from "../core/format.js";
import { go, href, path } from "../core/route.js";
import { ask } from "./dialog.js";
import { field, labelled, select } from "./fields.js";
import { follow } from "./operation.js";
import { report, toast } from "./toasts.js";

/** @type {[Routing, string][]} */
export const ROUTINGS = [
  ["anycast", "Anycast: each message goes to one queue"],
  ["multicast", "Multicast: each queue gets every message"],
];

/** @param {Address} [on] */
export function askNewQueue(on) {
  ask({
    title: "New queue",
    verb: "Create",
    fields: () => [
      field("Name", "name", { required: true }),
      field("Address", "address", { value: on?.name, placeholder: "The same as its name" }),
      labelled("Routing", select(ROUTINGS, { name: "routing", value: on?.routing[0] })),
      field(
        "Filter",
        "filter",
        { class: "mono", placeholder: "None" },
        "A selector. The queue takes only the messages that match it.",
      ),
    ],
    run: async ({ name, address, routing, filter }) => {
      /** @type {Queue | undefined} */
      const made = await request("POST", "queues", {
        body: { name, routing, address: address || undefined, filter: filter || undefined },
      });
      toast("good", `Created the queue ${name}.`);
      go(href(path`queues/${made?.key ?? name}`));
    },
  });
}

/** @param {Queue} queue */
export function togglePause({ key, is_paused }) {
  const change = request("POST", path`queues/${key}/${is_paused ? "resume" : "pause"}`);
  report(change, is_paused ? `Resumed ${key}.` : `Paused ${key}. It still takes messages, and delivers none.`);
}

/** @param {Queue} queue */
export function askPurge({ key, messages }) {
  ask({
    title: "Purge this queue?",
    text: [h("strong", key), ` has ${plural(messages, "message")}. All that wait in it are gone for good.`],
    verb: "Purge",
    isDestructive: true,
    run: async () => void follow(await request("POST", path`queues/${key}/purge`)),
  });
}

/** @param {Queue} queue */
export function askDeleteQueue({ key, messages }) {
  ask({
    title: "Delete this queue?",
    text: [h("strong", key), messages ? ` is gone for good, with its ${plural(messages, "message")}.` : " is empty."],
    verb: "Delete",
    isDestructive: true,
    run: async () => {
      await request("DELETE", path`queues/${key}`);
      toast("good", `Deleted the queue ${key}.`);
      go(href("queues"));
    },
  });
}
