// Data that a view shows: loaded when it is first asked for, renewed while it is on show, and then forgotten.

import { asApiError, request } from "./api.js";
import { withQuery } from "./route.js";
import { keep, redraw } from "./screen.js";

const PERIOD_MS = 2000;
const TYPING_MS = 120;
/** After a slow answer, the pause is this many times as long, so that an open tab never loads the broker. */
const RESTRAINT = 8;

export const updates = { isPaused: false };
/** @type {Set<{load: () => unknown, periodMs: number}>} */
const running = new Set();

/** @template T */
export class Feed {
  /** The last good answer, which stays on show through an error. @type {T | undefined} */
  data;
  /** @type {import("./api.js").ApiError | undefined} */
  error;
  /** Whether `data` answers an earlier question. */
  isStale = false;
  question = "";
  timer = 0;
  abort = new AbortController();

  /** @param {(signal: AbortSignal, last: T | undefined) => Promise<T>} source @param {number} periodMs */
  constructor(source, periodMs) {
    this.source = source;
    this.periodMs = periodMs;
  }

  async load() {
    this.stop();
    const { signal } = (this.abort = new AbortController());
    const started = performance.now();
    const outcome = await this.source(signal, this.data).then(
      (data) => ({ data, error: undefined }),
      (error) => ({ data: this.isStale ? undefined : this.data, error: asApiError(error) }),
    );
    if (signal.aborted) return;
    Object.assign(this, outcome, { isStale: false });
    redraw();
    if (isOutage(this.error)) this.wait(PERIOD_MS);
    else if (this.periodMs) this.wait(Math.max(this.periodMs, (performance.now() - started) * RESTRAINT));
  }

  /** @param {number} delayMs */
  wait(delayMs) {
    this.timer = setTimeout(() => (updates.isPaused || document.hidden ? this.wait(500) : this.load()), delayMs);
  }

  stop() {
    clearTimeout(this.timer);
    this.abort.abort();
  }
}

/** Whether the fault is with the whole broker, and not with one request. @param {{status: number} | undefined} error */
export function isOutage(error) {
  return error?.status === 0 || error?.status === 503;
}

/**
 * @template T
 * @param {string} key
 * @param {(signal: AbortSignal, last: T | undefined) => Promise<T>} source
 * @param {{question?: string, periodMs?: number}} [options] A new question loads anew; a period of 0 loads once.
 * @returns {Feed<T>}
 */
export function feed(key, source, { question = "", periodMs = PERIOD_MS } = {}) {
  const start = () => {
    const made = Object.assign(new Feed(source, periodMs), { question });
    running.add(made);
    made.load();
    return made;
  };
  const found = keep(`feed ${key}`, start, (dropped) => {
    dropped.stop();
    running.delete(dropped);
  });
  found.source = source;
  if (found.question !== question) {
    found.stop();
    Object.assign(found, { question, isStale: true, timer: setTimeout(() => found.load(), TYPING_MS) });
  }
  return found;
}

/**
 * What a GET answers.
 * @template T
 * @param {string} url @param {Query} [query] @param {{key?: string, periodMs?: number}} [options] @returns {Feed<T>}
 */
export function live(url, query, { key = url, periodMs } = {}) {
  const question = withQuery(url, query);
  return feed(key, (signal) => request("GET", question, { signal }), { question, periodMs });
}

/** Loads now what would be renewed soon, as after a change. */
export function refresh() {
  for (const each of running) if (each.periodMs) each.load();
}

/** Also what loads only once, since it reads messages. */
export function refreshAll() {
  for (const each of running) each.load();
}
