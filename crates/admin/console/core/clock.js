// The broker's time, so that ages are right on a machine whose clock is not.

/** The header has whole seconds, and is a little old when it arrives. */
const TOLERANCE_MS = 5000;

let skewMs = 0;

export const now = () => Date.now() + skewMs;

/** @param {string | null} date An answer's header `Date`. */
export function setClock(date) {
  const skew = Date.parse(date ?? "") - Date.now();
  if (!Number.isNaN(skew)) skewMs = Math.abs(skew) > TOLERANCE_MS ? skew : 0;
}
