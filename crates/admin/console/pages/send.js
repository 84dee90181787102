// The form that sends a message.

import { request } from "../core/api.js";
import { h } from "../core/dom.js";
import { path, route } from "../core/route.js";
import { keep, update } from "../core/screen.js";
import { mayChange } from "../core/session.js";
import { VERBATIM, field, labelled, nameField, select, submitting } from "../parts/fields.js";
import { icon } from "../parts/icons.js";
import { toast } from "../parts/toasts.js";
import { addressLink, button, card, empty, heading, iconButton, notice, prose, segments } from "../parts/widgets.js";

/** @typedef {"text" | "base64" | "map"} BodyKind */
/** @typedef {Attempt & {kind: BodyKind, rows: number[]}} Draft `rows` has the number of each property's fields. */
/** @typedef {import("../parts/fields.js").Attempt} Attempt */

const PLACEHOLDERS = {
  text: "Any text, such as JSON or XML",
  base64: "The bytes, in Base64",
  map: '{"order": 1042, "paid": true}',
};

export function sendPage() {
  const title = heading("Send a message");
  if (!mayChange()) return [title, h("div.card", empty("send", "A viewer cannot send", "Log in as an administrator."))];
  const { address, routing, queue } = route().query;
  /** @type {Draft} */
  const draft = keep("draft", () => ({ isBusy: false, error: "", kind: /** @type {BodyKind} */ ("text"), rows: [] }));
  const kinds = segments(
    "Kind of body",
    [
      ["text", "Text"],
      ["base64", "Bytes"],
      ["map", "Map"],
    ],
    draft.kind,
    (kind) => update(draft, { kind }),
  );
  const destination = h(
    "div.fields.padded",
    nameField("Address", "address", "addresses", { value: address }),
    labelled(
      "Routing",
      select(
        [
          ["", "Automatic"],
          ["anycast", "Anycast (a queue)"],
          ["multicast", "Multicast (a topic)"],
        ],
        { name: "routing", value: routing },
      ),
    ),
    field("Only to its queue", "queue", { value: queue, placeholder: "Optional" }),
  );
  const body = h("textarea.mono", {
    ...VERBATIM,
    name: "body",
    rows: 10,
    "aria-label": "Body",
    placeholder: PLACEHOLDERS[draft.kind],
  });
  const submit = h("button.button.primary", { "aria-disabled": draft.isBusy }, icon("send"), "Send");
  return [
    title,
    h(
      "form.columns.uneven",
      { onsubmit: submitting(draft, (values) => send(values, draft)) },
      h("div.stack", card("Destination", destination), card("Body", h("div.padded", body), kinds), properties(draft)),
      h("div.stack", headers(), draft.error && notice("bad", prose(draft.error)), submit),
    ),
  ];
}

/** @param {Draft} draft */
function properties(draft) {
  const { rows } = draft;
  const line = (/** @type {number} */ row) =>
    h(
      "div.property",
      { key: row, mounted: (element) => element.querySelector("input")?.focus() },
      h("input", {
        ...VERBATIM,
        name: `name-${row}`,
        required: true,
        placeholder: "Name",
        "aria-label": "Property name",
      }),
      select(
        [
          ["string", "String"],
          ["number", "Number"],
          ["boolean", "Boolean"],
        ],
        { name: `type-${row}`, "aria-label": "Property type" },
      ),
      h("input", { ...VERBATIM, name: `value-${row}`, placeholder: "Value", "aria-label": "Property value" }),
      iconButton("close", "Remove the property", () => update(draft, { rows: rows.filter((other) => other !== row) })),
    );
  const add = button("Add a property", () => update(draft, { rows: [...rows, (rows.at(-1) ?? 0) + 1] }), {
    icon: "add",
    kind: "small",
  });
  return card(
    "Properties",
    h(
      "div.stack.padded",
      rows.length ? rows.map(line) : h("p.hint", "None. Selectors and filters test a message's properties."),
    ),
    add,
  );
}

function headers() {
  const seconds = { type: "number", min: 0, step: "any" };
  return card(
    "Headers",
    h(
      "div.fields.padded",
      labelled(
        "Delivery",
        select(
          [
            ["durable", "Durable"],
            ["", "Not durable"],
          ],
          { name: "durable" },
        ),
      ),
      field("Priority", "priority", { type: "number", min: 0, max: 9, placeholder: "4" }),
      field("Time to live, in seconds", "time_to_live", { ...seconds, placeholder: "Forever" }),
      field("Delay, in seconds", "delay", { ...seconds, placeholder: "None" }),
      field("Correlation id", "correlation_id"),
      field("Type", "type"),
      field("Reply to", "reply_to"),
      field("Group", "group"),
    ),
  );
}

/** JSON in which a long keeps all its digits. @param {string} text @returns {unknown} */
function parseExactly(text) {
  /** @type {(name: string, value: unknown, context?: {source?: string}) => unknown} */
  const keepNumber = (_name, value, context) =>
    typeof value === "number" && context?.source ? JSON.rawJSON(context.source) : value;
  try {
    return JSON.parse(text, keepNumber);
  } catch {
    return undefined;
  }
}

/** @param {string} name @param {string} type @param {string} text */
function propertyValue(name, type, text) {
  if (type === "string") return text;
  const value = parseExactly(text);
  if (value !== undefined && typeof JSON.parse(text) === type) return value;
  throw new Error(
    `The property “${name}” is not a ${type}. Write ${type === "number" ? "one such as 42 or 1.5" : "true or false"}, or make it a string.`,
  );
}

/** @param {BodyKind} kind @param {string} text */
function bodyValue(kind, text) {
  if (kind !== "map") return kind === "text" ? text : text.replace(/\s/g, "");
  const map = parseExactly(text);
  if (map === undefined || !text.trimStart().startsWith("{"))
    throw new Error(`A map is written as a JSON object, such as ${PLACEHOLDERS.map}.`);
  return map;
}

/** @param {Values} values @param {Draft} draft */
async function send(values, { kind, rows }) {
  const number = (/** @type {string} */ name, factor = 1) =>
    values[name] ? Math.round(Number(values[name]) * factor) : undefined;
  const texts = ["routing", "queue", "correlation_id", "type", "reply_to", "group"].map((name) => [
    name,
    values[name] || undefined,
  ]);
  const given = rows.map((row) => ["name", "type", "value"].map((part) => values[`${part}-${row}`]));
  const body = {
    ...Object.fromEntries(texts),
    [kind]: bodyValue(kind, values.body),
    properties: Object.fromEntries(given.map(([name, type, text]) => [name, propertyValue(name, type, text)])),

    is_durable: Boolean(values.durable),
    priority: number("priority"),
    time_to_live_ms: number("time_to_live", 1000),
    delay_ms: number("delay", 1000),
  };
  /** @type {{message_id: string}} */
  const { message_id } = await request("POST", path`addresses/${values.address}/messages`, { body });
  toast("good", [h("strong", "Sent to ", addressLink(values.address), "."), h("p.mono.faint", message_id)]);
}
