// A message's body, in each form that suits it.

import { h } from "../core/dom.js";
import { route, setQuery } from "../core/route.js";
import { keep } from "../core/screen.js";
import { hex, isJson, isXml, json, xml } from "./syntax.js";
import { table } from "./table.js";
import { card, empty, notice, segments } from "./widgets.js";

/** @typedef {{label: string, view: () => Child}} Form */

/** @param {string} label @param {Entry[]} entries */
export function entryTable(label, entries) {
  /** @type {Column<Entry>[]} */
  const columns = [
    { label: "Name", cell: ({ name }) => h("span.name", name) },
    { label: "Type", cell: ({ type }) => h("span.faint.nowrap", type) },
    {
      label: "Value",
      kind: "wide",
      cell: ({ value }) => h("span.mono.verbatim", typeof value === "string" ? value : JSON.stringify(value)),
    },
  ];
  return table(label, columns, entries, ({ name }) => name);
}

/** @param {Uint8Array} data */
function asText(data) {
  try {
    // As a stream, since a body that is cut may end inside a character.
    const text = new TextDecoder("utf-8", { fatal: true }).decode(data, { stream: true });
    return /[^\P{Cc}\s]/u.test(text) ? null : text;
  } catch {
    return null;
  }
}

/** The best one first. @param {MessageBody} body */
function formsOf({ kind, text: given, base64, entries }) {
  if (entries) return [{ label: kind === "map" ? "Map" : "Items", view: () => entryTable("Body", entries) }];
  const data = base64
    ? Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0))
    : new TextEncoder().encode(given ?? "");
  const text = given ?? asText(data);
  /** @type {(label: string, content: () => Child) => Form} */
  const form = (label, content) => ({
    label,
    view: () => h("pre.body", { class: label.toLowerCase(), tabindex: 0 }, content()),
  });
  return [
    ...(text && isJson(text) ? [form("JSON", () => json(text))] : []),
    ...(text && isXml(text) ? [form("XML", () => xml(text))] : []),
    ...(text ? [form("Text", () => text)] : []),
    ...(data.length ? [form("Hex", () => hex(data))] : []),
  ];
}

/** @param {Message} message */
export function bodyCard({ id, body }) {
  const forms = keep(`forms ${id}`, () => formsOf(body));
  const cutNote = body.is_cut && notice("info", "This is only the start of the body. Download it for the whole.");
  if (!forms.length) return card("Body", cutNote || empty("note", "This message has no body"));
  const form = forms.find(({ label }) => label.toLowerCase() === route().query.as) ?? forms[0];
  const choice = segments(
    "Show as",
    forms.map(({ label }) => [label.toLowerCase(), label]),
    form.label.toLowerCase(),
    (as) => setQuery({ as }),
  );
  return card("Body", [cutNote, keep(`body ${id} ${form.label}`, form.view)], choice);
}
