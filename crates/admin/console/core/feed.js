// Data that a view shows: loaded when it is first asked for, renewed while it is on show, and then forgotten.

import { asApiError, request } from "./api.js";
import { withQuery } from "./route.js";
import { keep, redraw } from "./screen.js";

const PERIOD_MS = 2000;
/** The wait for the next key. It is longer for a slow list, since the broker finishes even an abandoned request. */
const TYPING_MS = { least: 120, most: 500 };
/** For what every page asks for. */
export const SELDOM_MS = 5000;
/** A period stretches in proportion to an answer that takes longer, so that an open tab puts little load on the broker. */
const QUICK_MS = 200;
const MAX_STRETCH = 15;

export const updates = { isPaused: false };
/** @type {Set<Pick<Feed<unknown>, "load" | "periodMs" | "error">>} */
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
  tookMs = 0;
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
    Object.assign(this, outcome, { isStale: false, tookMs: performance.now() - started });
    redraw();
    if (isOutage(this.error)) this.wait(PERIOD_MS);
    else if (this.periodMs) this.wait(this.periodMs * Math.min(Math.max(this.tookMs / QUICK_MS, 1), MAX_STRETCH));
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
  Object.assign(found, { source, periodMs });
  if (found.question !== question) {
    found.stop();
    const delayMs = Math.min(Math.max(found.tookMs, TYPING_MS.least), TYPING_MS.most);
    Object.assign(found, { question, isStale: true, timer: setTimeout(() => found.load(), delayMs) });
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

/** Why the broker does not serve, if any feed has found so. */
export function outage() {
  return [...running].map(({ error }) => error).find(isOutage);
}

/** Loads now what would be renewed soon, as after a change. */
export function refresh() {
  for (const each of running) if (each.periodMs) each.load();
}

/** Also what loads only once, since it reads messages. */
export function refreshAll() {
  for (const each of running) each.load();
}
