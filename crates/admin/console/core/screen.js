// Draws the whole console from its state, and keeps each piece of state for as long as a view asks for it.

import { patch } from "./dom.js";

/** @type {Map<string, {value: unknown, drop?: (value: never) => void}>} */
const kept = new Map();
/** @type {Set<string>} */
const asked = new Set();
let draw = () => {};
let isDue = false;

/** @param {HTMLElement} root @param {() => Child} view */
export function startScreen(root, view) {
  let drawn = patch(root, new Map(), []);
  draw = () => {
    isDue = false;
    asked.clear();
    const focused = document.activeElement;
    drawn = patch(root, drawn, [view()]);
    // A row that moves loses the focus.
    if (focused instanceof HTMLElement && document.activeElement === document.body) {
      focused.focus({ preventScroll: true });
    }
    for (const [key, { value, drop }] of kept) {
      if (asked.has(key)) continue;
      kept.delete(key);
      drop?.(/** @type {never} */ (value));
    }
  };
  addEventListener("hashchange", redraw);
  redraw();
}

export function redraw() {
  if (!isDue) queueMicrotask(draw);
  isDue = true;
}

/**
 * The state called `key`. It is made on first use, and dropped after a drawing that did not ask for it.
 * @template T
 * @param {string} key @param {() => T} make @param {(value: T) => void} [drop] @returns {T}
 */
export function keep(key, make, drop) {
  asked.add(key);
  if (!kept.has(key)) kept.set(key, { value: make(), drop });
  return /** @type {T} */ (kept.get(key)?.value);
}

/** @template {object} T @param {T} state @param {Partial<T>} changes */
export function update(state, changes) {
  Object.assign(state, changes);
  redraw();
}
