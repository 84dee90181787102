// The small pieces that every page is made of.

import { h } from "../core/dom.js";
import { isOutage } from "../core/feed.js";
import { count, dateTime, relative, sentence } from "../core/format.js";
import { href, path } from "../core/route.js";
import { mayChange } from "../core/session.js";
import { icon } from "./icons.js";

/** @import { Props } from "../core/dom.js" */
/** @import { Icon } from "./icons.js" */
/** @typedef {"good" | "warning" | "bad" | "info" | "plain"} Tone */
/** @typedef {{icon?: Icon, kind?: string, disabled?: boolean, name?: string}} Look `name` is for a screen reader. */

export const NONE = h("span.faint", "–");

/** @param {string} label @param {() => void} onclick @param {Look} [look] */
export function button(label, onclick, { icon: shape, kind, disabled, name } = {}) {
  const props = { type: "button", class: kind, onclick, disabled, "aria-label": name };
  return h("button.button", props, shape && icon(shape), label);
}

/** A button that changes the broker, which a viewer does not see. @type {(...given: Parameters<typeof button>) => Child} */
export const action = (...given) => mayChange() && button(...given);

/** @param {Icon} shape @param {string} label @param {() => void} onclick @param {Props} [props] */
export function iconButton(shape, label, onclick, props) {
  return h("button.icon-button", { type: "button", title: label, "aria-label": label, onclick, ...props }, icon(shape));
}

/** @param {string} label @param {string} link @param {Look} [look] */
export function linkButton(label, link, { icon: shape, kind } = {}) {
  return h("a.button", { href: link, class: kind }, shape && icon(shape), label);
}

/** @param {string} text @param {Tone} [tone] */
export const badge = (text, tone = "plain") => h("span.badge", { class: tone }, text);

/** @param {string} key @param {string} [name] */
export const queueLink = (key, name = key) => h("a.name", { href: href(path`queues/${key}`) }, name);

/** @param {string} name */
export const addressLink = (name) => h("a.name", { href: href(path`addresses/${name}`) }, name);

/** @param {Id} id @param {string} [name] */
export const connectionLink = (id, name = `#${id}`) => h("a.name", { href: href(path`connections/${id}`) }, name);

/** @param {string | null | undefined} text */
export const code = (text) => (text ? h("code", text) : NONE);

/** A sentence of the broker's, which has names and settings between backticks. @param {string} text */
export function prose(text) {
  return h(
    "span",
    sentence(text)
      .split(/`([^`]+)`/)
      .map((part, place) => (place % 2 ? h("code.term", part) : part)),
  );
}

/** A zero recedes, so that the eye finds the rest. @param {number} value */
export const figure = (value) => (value ? count(value) : h("span.faint", "0"));

/** @param {number | null} at */
export const moment = (at) => (at ? h("span.nowrap", { title: dateTime(at) }, relative(at)) : NONE);

/** @param {number | null} at */
export const fullMoment = (at) => (at ? [dateTime(at), h("small", relative(at))] : null);

/** @param {string} title @param {{trail?: [string, string][], badges?: Child, about?: Child, actions?: Child}} [parts] */
export function heading(title, { trail, badges, about, actions } = {}) {
  document.title = `${title} · FerryMQ`;
  const steps = trail?.map(([label, link]) => [h("a", { href: link }, label), icon("next")]);
  return h(
    "header.heading",
    h(
      "div.heading-text",
      steps && h("nav.trail", { "aria-label": "Breadcrumb" }, steps),
      h("div.title", h("h1", title), badges),
      about && h("p.about", about),
    ),
    h("div.actions", actions),
  );
}

/** @param {string} title @param {Child} content @param {Child} [aside] */
export function card(title, content, aside) {
  return h("section.card", { key: title, "aria-label": title }, h("header.card-head", h("h2", title), aside), content);
}

/** @param {[label: string, value: Child, detail?: Child][]} items */
export function stats(items) {
  const tiles = items.map(([label, value, detail]) =>
    h("div.stat", h("dt", label), h("dd.stat-value", value), detail && h("dd.stat-detail", detail)),
  );
  return h("dl.stats", tiles);
}

/** Those without a value are left out. @param {[string, Child][]} items */
export function facts(items) {
  const given = items.filter(([, value]) => value || value === 0);
  return h(
    "dl.facts",
    given.map(([label, value]) => h("div", h("dt", label), h("dd", value))),
  );
}

/** @param {number | null} share From 0 to 1, or null if it is not known. @param {string} label @param {Tone} [tone] */
export function bar(share, label, tone = "info") {
  const filled = share === null ? null : Math.min(share, 1) * 100;
  const props = { role: "progressbar", "aria-label": label, "aria-valuenow": filled?.toFixed(0), class: tone };
  return h("div.bar", props, h("div", { style: { width: `${filled ?? 30}%` } }));
}

/** @param {Icon} shape @param {string} title @param {Child} [advice] @param {Child} [next] */
export function empty(shape, title, advice, next) {
  return h("div.empty", h("div.empty-icon", icon(shape)), h("p.empty-title", title), advice && h("p", advice), next);
}

/** @param {Tone} tone @param {Child[]} content */
export function notice(tone, ...content) {
  const isAlert = tone === "bad" || tone === "warning";
  return h(
    "div.notice",
    { class: tone, role: isAlert ? "alert" : "status" },
    icon(isAlert ? "warning" : "note"),
    h("div", content),
  );
}

/**
 * Shows a feed's data, or why there is none.
 * @template T
 * @param {import("../core/feed.js").Feed<T>} source @param {(data: T) => Child} view @returns {Child}
 */
export function loaded({ data, error }, view) {
  if (error?.status === 404) return empty("search", "Not found", prose(error.message));
  // The frame has a banner for an outage.
  const fault = error && !isOutage(error) && notice("bad", prose(error.message));
  if (data !== undefined) return [fault, view(data)];
  if (error) return fault || empty("clock", "Waiting for the broker", "This fills in by itself once it answers.");
  return h("div.loading", { role: "status", "aria-label": "Loading" }, h("div"), h("div"), h("div"));
}

/**
 * One of a few options.
 * @template {string} T
 * @param {string} label @param {[T, string][]} options @param {string} chosen @param {(value: T) => void} choose
 */
export function segments(label, options, chosen, choose) {
  const buttons = options.map(([value, text]) =>
    h("button", { type: "button", "aria-pressed": value === chosen, onclick: () => choose(value) }, text),
  );
  return h("div.segments", { role: "group", "aria-label": label }, buttons);
}
