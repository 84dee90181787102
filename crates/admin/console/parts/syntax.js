// Lays out and colours JSON, XML and bytes. It only moves white space, so a long number keeps every digit.

import { h } from "../core/dom.js";

const MAX_INDENT = 40;
/** With more pieces than this, colour would make the page slow. */
const MAX_COLOURED = 20_000;
const JSON_TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|[{[]\s*[}\]]|[{}[\],:]|[^\s{}[\],:"]+/g;
const XML_TOKEN = /<!--[^]*?(?:-->|$)|<!\[CDATA\[[^]*?(?:\]\]>|$)|<(?:"[^"<]*"|'[^'<]*'|[^<>"'])*>|<?[^<]+|</g;

/** @typedef {[text: string, colour?: string]} Piece */

/** @param {number} depth @returns {Piece} */
const newLine = (depth) => [`\n${"  ".repeat(Math.min(Math.max(depth, 0), MAX_INDENT))}`];

/** @param {Piece[]} pieces @returns {Child} */
function paint(pieces) {
  if (pieces.length > MAX_COLOURED) return pieces.map(([text]) => text).join("");
  return pieces.map(([text, colour]) => (colour ? h("span", { class: colour }, text) : text));
}

/** @param {string} text */
export function isJson(text) {
  try {
    return typeof JSON.parse(text) === "object";
  } catch {
    return false;
  }
}

/** @param {string} text */
export const isXml = (text) => /^\s*<[?!\p{L}_]/u.test(text) && text.trimEnd().endsWith(">");

/** @param {string} text */
export function json(text) {
  const tokens = text.match(JSON_TOKEN) ?? [];
  let depth = 0;
  /** @type {(token: string, index: number) => Piece[]} */
  const lay = (token, index) => {
    if (token === "{" || token === "[") return [[token], newLine(++depth)];
    if (token === "}" || token === "]") return [newLine(--depth), [token]];
    if (token === ",") return [[token], newLine(depth)];
    if (token === ":") return [[": "]];
    if (/^[{[]/.test(token)) return [[token.replace(/\s/g, "")]];
    return [[token, tokens[index + 1] === ":" ? "key" : token.startsWith('"') ? "string" : "literal"]];
  };
  return paint(tokens.flatMap(lay));
}

/** @param {string} text */
export function xml(text) {
  const tokens = (text.match(XML_TOKEN) ?? []).filter((token) => token.trim());
  const opens = (/** @type {string} */ token) => /^<[^/?!]/.test(token) && token.endsWith(">") && !token.endsWith("/>");
  const isText = (/** @type {string} */ token) => !token.startsWith("<") || token.startsWith("<![");
  let depth = 0;
  /** @type {(token: string, index: number) => Piece[]} */
  const lay = (token, index) => {
    const previous = tokens[index - 1] ?? "";
    const closes = token.startsWith("</");
    if (closes) depth--;
    const staysInLine = isText(token) || isText(previous) || (closes && opens(previous));
    const start = staysInLine ? [] : [newLine(depth)];
    if (opens(token)) depth++;
    if (isText(token)) return [[token]];
    if (/^<[?!]/.test(token)) return [...start, [token, "faint"]];
    return [
      ...start,
      ...token
        .split(/("[^"]*"|'[^']*')/)
        .map((part, place) => /** @type {Piece} */ ([part, place % 2 ? "string" : "key"])),
    ];
  };
  return paint(tokens.flatMap(lay));
}

/** @param {Uint8Array} data */
export function hex(data) {
  /** @type {Piece[]} */
  const pieces = [];
  for (let offset = 0; offset < data.length; offset += 16) {
    const line = [...data.subarray(offset, offset + 16)];
    const digits = line.map((byte, place) => byte.toString(16).padStart(2, "0") + (place === 7 ? " " : "")).join(" ");
    const letters = line.map((byte) => (byte >= 32 && byte < 127 ? String.fromCharCode(byte) : "·")).join("");
    pieces.push(
      [offset.toString(16).padStart(8, "0"), "faint"],
      [`  ${digits.padEnd(48)}  `],
      [`${letters}\n`, "string"],
    );
  }
  return paint(pieces);
}
