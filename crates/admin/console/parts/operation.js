// Long operations on a queue's messages: asking first, and following their progress.

import { asApiError, request } from "../core/api.js";
import { h } from "../core/dom.js";
import { isOutage, refreshAll } from "../core/feed.js";
import { count, plural, words } from "../core/format.js";
import { path } from "../core/route.js";
import { ask } from "./dialog.js";
import { nameField } from "./fields.js";
import { report, toast } from "./toasts.js";
import { bar, button, prose } from "./widgets.js";

const WAIT_MS = 400;

/** @type {Record<string, [running: string, done: string] | undefined>} */
const VERBS = {
  purge: ["Purging", "Purged"],
  move: ["Moving", "Moved"],
  copy: ["Copying", "Copied"],
  retry: ["Retrying", "Retried"],
  delete: ["Deleting", "Deleted"],
};

const CONSEQUENCES = {
  retry: "Each goes back to the queue that it failed in, and is delivered again.",
  move: "They leave this queue for the one that you name.",
  copy: "They stay in this queue, and the one that you name gets a copy of each.",
  delete: "They are gone for good.",
};

/** @param {Operation} operation */
export const progress = ({ examined, total, held_back }) =>
  bar(total ? examined / total : null, "Progress", held_back ? "warning" : "info");

/** @param {Operation} operation */
export const cancel = ({ id }) => report(request("DELETE", path`operations/${id}`));

/** Waits for its end. @param {Operation} operation @param {(running: Operation) => void} show @param {AbortSignal} [signal] */
export async function outcome(operation, show, signal) {
  while (operation.state === "running") {
    show(operation);
    operation = await request("GET", path`operations/${operation.id}?wait_ms=${WAIT_MS}`, { signal });
  }
  return operation;
}

/** Shows its progress, on whichever page, until it ends. @param {Operation} started */
export async function follow(started) {
  const [running, done] = VERBS[started.kind] ?? [words(started.kind), "Did"];
  const id = toast("info", running);
  const show = (/** @type {Operation} */ operation) => {
    const figures = h(
      "span.faint",
      `${count(operation.affected)} done · ${count(operation.examined)} of ${count(operation.total)} examined`,
    );
    const foot = h(
      "div.toast-foot",
      { "aria-live": "off" },
      figures,
      button("Cancel", () => cancel(operation), { kind: "small" }),
    );
    toast(
      "info",
      [
        h("strong", `${running} from ${operation.queue}`),
        progress(operation),
        operation.held_back && h("p", prose(operation.held_back)),
        foot,
      ],
      id,
    );
  };
  try {
    const { state, affected, skipped, skip_cause, error, to } = await outcome(started, show);
    const result = `${state === "cancelled" ? "Cancelled. " : ""}${done} ${plural(affected, "message")}${to ? ` to ${to}` : ""}.`;
    const rest = [
      skipped > 0 && h("p", `${count(skipped)} had to stay. `, prose(skip_cause ?? "")),
      error && h("p", prose(error)),
    ];
    toast(state === "failed" || skipped > 0 ? "bad" : "good", [h("strong", result), rest], id);
  } catch (thrown) {
    const error = asApiError(thrown);
    const cause = isOutage(error) ? "See Operations once the broker is back." : error.message;
    toast("bad", [h("strong", "Lost track of the operation."), prose(cause)], id);
  }
  refreshAll();
}

/**
 * @param {keyof typeof CONSEQUENCES} kind @param {string} queue @param {Choice} choice
 * @param {string} subject The messages in words, as in "3 messages".
 * @param {() => void} [then] Called once it has started.
 */
export function askOperation(kind, queue, choice, subject, then) {
  const filters = [choice.cause, choice.selector].filter(Boolean).map((filter) => h("code.quoted", filter));
  ask({
    title: `${words(kind)} ${subject}?`,
    text: ["From ", h("strong", queue), ". ", CONSEQUENCES[kind], filters],
    verb: words(kind),
    isDestructive: kind === "delete",
    fields: kind === "move" || kind === "copy" ? () => nameField("To the queue", "to", "queues") : undefined,
    run: async ({ to }) => {
      follow(await request("POST", path`queues/${queue}/messages/${kind}`, { body: { ...choice, to } }));
      then?.();
    },
  });
}
