// Dead letters, grouped by why they failed.

import { ApiError, request } from "../core/api.js";
import { control, h } from "../core/dom.js";
import { feed, live } from "../core/feed.js";
import { count, percent, plural } from "../core/format.js";
import { go, href, path } from "../core/route.js";
import { keep, update } from "../core/screen.js";
import { mayChange } from "../core/session.js";
import { deadLetterQueues } from "../parts/attention.js";
import { select } from "../parts/fields.js";
import { askOperation, outcome, progress } from "../parts/operation.js";
import { table } from "../parts/table.js";
import { action, bar, button, card, empty, heading, linkButton, loaded, queueLink } from "../parts/widgets.js";

const ABOUT = "Messages that could not be delivered, by cause.";
const SHOWN_ORIGINS = 4;

/** @typedef {{cause: string, count: number, origins: Group[]}} Cause */

/** @param {string} [asked] */
export function deadLettersPage(asked) {
  const queues = deadLetterQueues();
  const all = queues.data?.items ?? [];
  // The fullest at first, and then the same one, however they drain.
  const key = asked ?? (all.length ? keep("first dead-letter queue", () => all[0].key) : undefined);
  if (key === undefined) {
    const advice = "A message lands here when it is redelivered too often, or is rejected.";
    return [
      heading("Dead letters", { about: ABOUT }),
      h(
        "div.card",
        loaded(queues, () => empty("good", "No dead letters", advice)),
      ),
    ];
  }
  const names = [...new Set([key, ...all.map((queue) => queue.key)])].sort();
  const picker = select(
    names.map((name) => [name, name]),
    {
      value: key,
      "aria-label": "Dead-letter queue",
      onchange: (event) => go(href(path`dead-letters/${control(event).value}`)),
    },
  );
  /** @type {Feed<Queue>} */
  const found = live(path`queues/${key}`);
  const total = found.data?.messages ?? 0;
  const actions = [
    names.length > 1 && picker,
    linkButton("Browse", href(path`queues/${key}/messages`), { icon: "search" }),
    total > 0 &&
      action(
        "Retry all",
        () => askOperation("retry", key, { all: true, max: total }, `all ${plural(total, "dead letter")}`),
        {
          icon: "retry",
          kind: "primary",
        },
      ),
  ];
  return [heading("Dead letters", { about: ABOUT, actions }), loaded(found, causesCard)];
}

/** Reads the whole queue, so it is not repeated by itself. @param {Queue} queue */
function causesCard({ key, messages }) {
  const state = keep(`summary ${key}`, () => ({ running: /** @type {Operation | null} */ (null) }));
  /** @type {Feed<Cause[]>} */
  const summary = feed(`causes ${key}`, (signal) => summarize(key, (running) => update(state, { running }), signal), {
    periodMs: 0,
  });
  const { running } = state;
  const counted = summary.data?.reduce((sum, cause) => sum + cause.count, 0) ?? messages;
  const rows = (/** @type {Cause[]} */ causes) =>
    causes.length
      ? table("Causes", columns(key, counted), causes, ({ cause }) => cause)
      : empty("good", "No dead letters", `${key} is empty.`);
  const tools = h(
    "div.actions",
    h(
      "span.faint",
      counted === messages ? plural(messages, "dead letter") : `${count(counted)} grouped, ${count(messages)} now`,
    ),
    button("Reload", () => summary.load(), { icon: "retry", kind: "small", disabled: running !== null }),
  );
  const waiting =
    running &&
    h("div.stack.padded", `Read ${count(running.examined)} of ${plural(running.total, "message")}…`, progress(running));
  return card(key, waiting && !summary.data ? waiting : [loaded(summary, rows), waiting], tools);
}

/** @param {string} key @param {(running: Operation | null) => void} show @param {AbortSignal} signal */
async function summarize(key, show, signal) {
  /** @type {Operation} */
  const started = await request("GET", path`queues/${key}/dead-letters/summarize`);
  const { state, error, groups } = await outcome(started, show, signal)
    .catch((thrown) => {
      // Nobody waits for it any more. If this fails, it only runs to its end.
      if (signal.aborted && mayChange()) request("DELETE", path`operations/${started.id}`).catch(() => {});
      throw thrown;
    })
    .finally(() => show(null));
  if (state !== "done") throw new ApiError(500, error ?? "The count was cancelled.");
  const causes = [...Map.groupBy(groups ?? [], ({ cause }) => cause)].map(([cause, origins]) => ({
    cause,
    origins: origins.sort((one, other) => other.count - one.count),
    count: origins.reduce((sum, origin) => sum + origin.count, 0),
  }));
  return causes.sort((one, other) => other.count - one.count);
}

/** @param {string} key @param {number} total @returns {Column<Cause>[]} */
function columns(key, total) {
  /** @type {(group: Group, index: number, all: Group[]) => Child} */
  const origin = (group, _index, all) =>
    h(
      "div",
      group.origin ? queueLink(group.origin) : "Unknown",
      all.length > 1 && h("span.faint", `\u00a0${count(group.count)}`),
    );
  const tools = (/** @type {Cause} */ { cause, count: size }) => {
    if (!cause) return null;
    const offer = (/** @type {"retry" | "delete"} */ kind) => () =>
      askOperation(kind, key, { cause, max: size }, plural(size, "dead letter"));
    return h(
      "div.actions",
      linkButton("Inspect", href(path`queues/${key}/messages`, { cause }), { kind: "small" }),
      action("Retry", offer("retry"), { kind: "small", icon: "retry" }),
      action("Delete", offer("delete"), { kind: "small danger" }),
    );
  };
  return [
    {
      label: "Cause",
      kind: "main",
      cell: ({ cause }) => h("span.cause", { title: cause }, cause || "Sent or moved here, with no cause"),
    },
    {
      label: "Failed in",
      kind: "wide",
      cell: ({ origins }) => [
        origins.slice(0, SHOWN_ORIGINS).map(origin),
        origins.length > SHOWN_ORIGINS && h("small", `and ${origins.length - SHOWN_ORIGINS} more`),
      ],
    },
    { label: "Messages", kind: "number", cell: (cause) => h("strong", count(cause.count)) },
    {
      label: "Share",
      isMinor: true,
      cell: (cause) => h("div.share", bar(cause.count / total, "Share", "warning"), percent(cause.count / total)),
    },
    { label: "Actions", kind: "tools", cell: tools },
  ];
}
