// Line icons, on a grid of 20.

import { h } from "../core/dom.js";

/** @param {number} x @param {number} y @param {number} r */
const ring = (x, y, r) => `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;
const DISC = ring(10, 10, 7.5);

const SHAPES = {
  overview: "M2 11h3.5l2.5-7 4 12 2.5-5H18",
  queue: "M3 4h14v3H3zM3 10.5h14M3 13.5h14M3 16.5h9",
  dead: "M17 9V4.5H2.5v11H10M2.5 5l7.25 5.5L17 5M13.5 12.5l4 4m0-4-4 4",
  address: `${ring(4.5, 10, 2)}${ring(15.5, 4.5, 2)}${ring(15.5, 15.5, 2)}M6.5 9l7-3.5M6.5 11l7 3.5`,
  subscription: `M4 9.5a6.5 6.5 0 0 1 6.5 6.5M4 4a12 12 0 0 1 12 12${ring(4.8, 15.2, 0.8)}`,
  send: "M17.5 2.5 2.5 8.5l6 3 3 6zM8.5 11.5l4-4",
  connection: "M7 2.5V6m6-3.5V6M4.5 6h11v3a5.5 5.5 0 0 1-11 0zM10 14.5V18",
  consumer: "M10 2.5v10M6 8.5l4 4 4-4M3 13v4h14v-4",
  producer: "M10 13V3M6 7l4-4 4 4M3 13v4h14v-4",
  clock: `${DISC}M10 5.5V10l3 2`,
  transaction: "M3 6.5h14L13.5 3M17 13.5H3L6.5 17",
  store: "M3.5 5c0-3.3 13-3.3 13 0s-13 3.3-13 0v10c0 3.3 13 3.3 13 0V5M3.5 10c0 3.3 13 3.3 13 0",
  operation: "M2.5 5.5 4.5 7.5 8 3.5M2.5 14l2 2L8 12M11 6h6.5M11 14.5h6.5",
  search: `${ring(8.5, 8.5, 5.5)}M12.5 12.5 17 17`,
  add: "M10 4v12M4 10h12",
  close: "M5 5l10 10M15 5 5 15",
  remove: "M3.5 5.5h13M7.5 5.5V3h5v2.5M5 5.5l.8 11.5h8.4L15 5.5M8.5 9v5m3-5v5",
  purge: "M8 16.5h9M8 16.5H6l-3.5-3.5 9-9.5 6 6zM6.5 9l5 4.5",
  pause: "M7 4.5v11M13 4.5v11",
  resume: "M6 4v12l10-6z",
  retry: "M3.5 3.5V8H8M3.8 8a6.5 6.5 0 1 1 .4 5",
  move: "M3 10h10M9.5 6l4 4-4 4M17 4v12",
  copy: "M7 7h10v10H7zM4.5 13H3V3h10v1.5",
  previous: "M12 5l-5 5 5 5",
  next: "M8 5l5 5-5 5",
  up: "M10 15V5M6 9l4-4 4 4",
  down: "M10 5v10M6 11l4 4 4-4",
  good: `${DISC}M6.5 10.3 9 12.7l4.5-5`,
  warning: "M10 3 2 17h16zM10 8.5v3.5m0 2.4v.1",
  note: `${DISC}M10 9.5V14m0-7.5v.1`,
  menu: "M3 5h14M3 10h14M3 15h14",
  theme: `${DISC}M10 2.5v15M10 7l5-2.5M10 11l7-3.5M10 15l7-3.5`,
  keyboard: "M2 5h16v10H2zM5.5 8.5h.1m2.9 0h.1m2.9 0h.1m2.9 0h.1M6.5 12h7",
  leave: "M8 3H3.5v14H8M8 10h9.5M14 6.5l3.5 3.5-3.5 3.5",
};

/** @typedef {keyof typeof SHAPES} Icon */

/** @param {Icon} name */
export function icon(name) {
  return h("svg.icon", { viewBox: "0 0 20 20", "aria-hidden": true }, h("path", { d: SHAPES[name] }));
}
