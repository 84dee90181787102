// Requests to the REST API. Its URL is relative, so the console works under a proxy's prefix.

import { setClock } from "./clock.js";

export const API = "api/v1/";
const PATIENCE_MS = 30_000;

export class ApiError extends Error {
  /** @param {number} status 0 if there was no answer. @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** @param {unknown} error */
export function asApiError(error) {
  return error instanceof ApiError ? error : new ApiError(400, error instanceof Error ? error.message : String(error));
}

let refusedLogin = () => {};

/** @param {() => void} listener */
export function onRefusedLogin(listener) {
  refusedLogin = listener;
}

/**
 * @template T
 * @param {"GET" | "POST" | "DELETE"} method @param {string} url
 * @param {{body?: object, signal?: AbortSignal}} [options] @returns {Promise<T>}
 */
export async function request(method, url, { body, signal } = {}) {
  const patience = AbortSignal.timeout(PATIENCE_MS);
  let response, text;
  try {
    response = await fetch(API + url, {
      method,
      // Without the first header, a 401 would open the browser's own login box.
      headers: { "X-Requested-With": "console", ...(body && { "Content-Type": "application/json" }) },
      body: body && JSON.stringify(body),
      signal: signal ? AbortSignal.any([signal, patience]) : patience,
    });
    setClock(response.headers.get("Date"));
    text = await response.text();
  } catch {
    throw new ApiError(0, "The broker gives no answer. Check that it runs, and that this machine can reach it.");
  }
  const answer = parse(text);
  if (response.ok && (answer !== undefined || !text)) return answer;
  if (response.status === 401) refusedLogin();
  if (answer?.error?.message) throw new ApiError(response.status, answer.error.message);
  throw new ApiError(0, `The answer (HTTP ${response.status}) is not the broker's. Check the proxy in front of it.`);
}

/** @param {string} text */
function parse(text) {
  try {
    return JSON.parse(text, keepDigits);
  } catch {
    return undefined;
  }
}

/**
 * A double would round a long, such as an id or a property's value, so that stays text.
 * @param {string} _name @param {unknown} value @param {{source?: string}} [context]
 */
function keepDigits(_name, value, context) {
  return Number.isInteger(value) && !Number.isSafeInteger(value) ? (context?.source ?? value) : value;
}
