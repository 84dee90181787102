// The recent past of the broker or of one queue, as rates and charts.

import { request } from "../core/api.js";
import { h } from "../core/dom.js";
import { feed } from "../core/feed.js";
import { bytes, duration, rate, short } from "../core/format.js";
import { route, setQuery, withQuery } from "../core/route.js";
import { binaryTop, chart, decimalTop, timeTop } from "./chart.js";
import { loaded, segments } from "./widgets.js";

/** @type {[string, string][]} */
const RANGES = [
  ["5", "5 min"],
  ["15", "15 min"],
  ["30", "30 min"],
];
const KEPT_MS = 1_800_000;
const MAX_POINTS = 240;
/** A rate is taken over this long, since one period's is mostly noise. */
const SMOOTHING_MS = 5000;

/** Asks only for what is new since the last answer. @param {string} [queue] @returns {Feed<Sample[]>} */
export function history(queue) {
  return feed(`history ${queue ?? ""}`, async (signal, known = []) => {
    const since = known.at(-1)?.at ?? 0;
    /** @type {{samples: Sample[]}} */
    const { samples } = await request("GET", withQuery("history", { since, queue }), { signal });
    const all = [...known, ...samples.filter(({ at }) => at > since)];
    return all.filter(({ at }) => at >= all[all.length - 1].at - KEPT_MS);
  });
}

/** @param {Sample[]} samples @param {number} index @param {"enqueued" | "acknowledged"} total @param {number} overMs */
function rateAt(samples, index, total, overMs) {
  let from = Math.max(index - 1, 0);
  while (from > 0 && samples[index].at - samples[from].at < overMs) from--;
  const to = Math.max(index, 1);
  // A total falls when the broker restarts.
  return (Math.max(samples[to][total] - samples[from][total], 0) * 1000) / (samples[to].at - samples[from].at);
}

/** @param {Feed<Sample[]>} past @param {"enqueued" | "acknowledged"} total */
export function currentRate({ data: samples = [] }, total) {
  return samples.length < 2 ? "–" : rate(rateAt(samples, samples.length - 1, total, SMOOTHING_MS));
}

/** @param {Feed<Sample[]>} past @param {"broker" | "queue"} subject */
export function charts(past, subject) {
  const range = RANGES.find(([minutes]) => minutes === route().query.range)?.[0] ?? RANGES[0][0];
  return [
    h(
      "div.section-head",
      h("h2", "Activity"),
      segments("Time range", RANGES, range, (minutes) => setQuery({ range: minutes })),
    ),
    loaded(past, (samples) => h("div.charts", plots(samples, Number(range) * 60_000, subject))),
  ];
}

/** @param {Sample[]} samples @param {number} rangeMs @param {"broker" | "queue"} subject */
function plots(samples, rangeMs, subject) {
  const last = samples.length - 1;
  const stepMs = rangeMs / MAX_POINTS;
  // The points are picked by the clock, so that a line keeps its shape as it moves.
  const isPicked = (/** @type {number} */ index) =>
    samples[index].at >= samples[last].at - rangeMs &&
    (index === last || Math.floor(samples[index].at / stepMs) !== Math.floor(samples[index + 1].at / stepMs));
  const picked = last > 0 ? [...samples.keys()].filter(isPicked) : [];
  const times = picked.map((index) => samples[index].at);
  /** @type {(label: string, colour: string, field: keyof Sample) => import("./chart.js").Series} */
  const level = (label, colour, field) => ({
    label,
    colour,
    values: picked.map((index) => samples[index][field] ?? 0),
  });
  /** @type {(label: string, colour: string, total: "enqueued" | "acknowledged") => import("./chart.js").Series} */
  const flow = (label, colour, total) => ({
    label,
    colour,
    values: picked.map((index) => rateAt(samples, index, total, Math.max(SMOOTHING_MS, stepMs))),
  });
  const counts = { format: short, top: decimalTop };
  return [
    chart("Rates", times, [flow("In", "blue", "enqueued"), flow("Out", "green", "acknowledged")], {
      ...counts,
      format: rate,
      tick: short,
    }),
    chart("Depth", times, [level("Messages", "violet", "messages"), level("In flight", "green", "in_flight")], counts),
    chart("Age of the oldest message", times, [level("Age", "orange", "oldest_age_ms")], {
      format: duration,
      top: timeTop,
    }),
    subject === "broker"
      ? chart("Usage", times, [level("Memory", "blue", "memory_bytes"), level("Store", "violet", "store_bytes")], {
          format: bytes,
          top: binaryTop,
        })
      : chart("Consumers", times, [level("Attached", "blue", "consumers")], counts),
  ];
}
