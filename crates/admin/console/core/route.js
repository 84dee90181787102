// The place in the console, which is all in the URL's fragment, so that any view can be linked to.

import { redraw } from "./screen.js";

/** Puts names into a path, as in path`queues/${key}`. @param {TemplateStringsArray} parts @param {(string | number)[]} names */
export function path(parts, ...names) {
  return String.raw(parts, ...names.map(encodeURIComponent));
}

/** @param {string} base @param {Query} [query] */
export function withQuery(base, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value !== undefined && value !== null && value !== "");
  return given.length ? `${base}?${new URLSearchParams(given.map(([name, value]) => [name, String(value)]))}` : base;
}

export function route() {
  const [base, ...search] = location.hash.replace(/^#\/?/, "").split("?");
  /** @type {Record<string, string | undefined>} */
  const query = Object.fromEntries(new URLSearchParams(search.join("?")));
  return { base, parts: base.split("/").filter(Boolean).map(decode), query };
}

/** @param {string} part */
function decode(part) {
  try {
    return decodeURIComponent(part);
  } catch {
    // Someone typed a name with a percent sign.
    return part;
  }
}

/** @param {string} base @param {Query} [query] */
export function href(base, query) {
  return `#/${withQuery(base, query)}`;
}

/** Changes the page's query, and adds nothing to the browser's history. @param {Query} changes */
export function setQuery(changes) {
  const { base, query } = route();
  history.replaceState(null, "", href(base, { ...query, ...changes }));
  redraw();
}

/** @param {string} link */
export function go(link) {
  location.hash = link;
}
