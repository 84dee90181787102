// Numbers, sizes and times as people read them.

import { now } from "./clock.js";

const WHOLE = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const SHORT = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const BYTE_UNITS = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
/** @type {[string, number][]} */
const TIME_UNITS = [
  ["d", 86_400_000],
  ["h", 3_600_000],
  ["min", 60_000],
  ["s", 1000],
];

/** @param {number} value */
export const count = (value) => WHOLE.format(value);

/** @param {number} value */
export const short = (value) => SHORT.format(value < 10 ? Math.round(value * 100) / 100 : value);

/** @param {number} value */
export const rate = (value) => `${short(value)}/s`;

/** @param {number} share */
export const percent = (share) => (share > 0 && share < 0.01 ? "<1%" : `${Math.round(share * 100)}%`);

/** @param {number} value @param {string} noun */
export const plural = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;

/** @param {number} value */
export function bytes(value) {
  const power = Math.min(Math.floor(Math.log2(Math.max(value, 1)) / 10), BYTE_UNITS.length - 1);
  const scaled = value / 1024 ** power;
  return `${Number(scaled.toFixed(scaled < 100 ? 1 : 0))} ${BYTE_UNITS[power]}`;
}

/** The two largest units, as in "3 h 12 min". @param {number} ms */
export function duration(ms) {
  const place = TIME_UNITS.findIndex(([, size]) => ms >= size);
  if (place < 0) return ms >= 1 ? `${Math.round(ms)} ms` : "0 s";
  const [[unit, size], smaller] = TIME_UNITS.slice(place);
  const rest = smaller ? Math.floor((ms % size) / smaller[1]) : 0;
  return `${count(Math.floor(ms / size))}\u00a0${unit}${rest ? ` ${rest}\u00a0${smaller[0]}` : ""}`;
}

/** Without seconds after the first minute, so that it does not tick. @param {number} ms */
const roughly = (ms) => duration(ms - (ms % (ms < 60_000 ? 1000 : 60_000)));

/** @param {number} at */
export const age = (at) => roughly(now() - at);

/** @param {number} at */
export const relative = (at) => (at > now() + 1000 ? `in ${roughly(at - now())}` : `${age(at)} ago`);

/** @param {number} value */
const twoDigits = (value) => String(value).padStart(2, "0");

/** @param {number} at */
export function clock(at) {
  const date = new Date(at);
  return [date.getHours(), date.getMinutes(), date.getSeconds()].map(twoDigits).join(":");
}

/** In the browser's time zone. @param {number} at */
export function dateTime(at) {
  const date = new Date(at);
  if (Number.isNaN(date.getTime())) return String(at);
  return `${date.getFullYear()}-${twoDigits(date.getMonth() + 1)}-${twoDigits(date.getDate())} ${clock(at)}`;
}

/** Makes "No consumer" of `no_consumer`. @param {string} name */
export const words = (name) => name.charAt(0).toUpperCase() + name.slice(1).replaceAll("_", " ");

/** @param {string} text @param {number} length */
export function cut(text, length) {
  const characters = [...text];
  return characters.length > length ? `${characters.slice(0, length - 1).join("")}…` : text;
}

/** The broker's errors start in lower case, to fit into a log line. @param {string} text */
export function sentence(text) {
  return text.replace(/^[a-z]+\b(?![._-])/, (word) => word[0].toUpperCase() + word.slice(1)).replace(/[^.!?]$/, "$&.");
}

/** @type {Record<string, string | undefined>} */
const PROTOCOLS = { openwire: "OpenWire", core: "Core", amqp: "AMQP", stomp: "STOMP", mqtt: "MQTT" };

/** @param {string} name */
export const protocolName = (name) => PROTOCOLS[name] ?? name;
