// A chart of lines over time. The plot stretches to its box, and the text around it is HTML, which does not.

import { control, h } from "../core/dom.js";
import { clock } from "../core/format.js";
import { keep, update } from "../core/screen.js";

const WIDTH = 1000;
const HEIGHT = 100;
/** Half of each is a round time too. */
const TIME_TOPS = [2, 10, 30, 60, 120, 240, 600, 1200, 1800, 3600, 7200, 14_400, 43_200, 86_400].map((s) => s * 1000);

/** @typedef {{label: string, colour: string, values: number[]}} Series */
/** @typedef {{format: (value: number) => string, top: (highest: number) => number, tick?: (value: number) => string}} Scale */

/** A round number, with a round half, that is no less. @param {number} highest */
export function decimalTop(highest) {
  const power = 10 ** Math.floor(Math.log10(Math.max(highest, 1)));
  return ([2, 4, 6, 8, 10].find((step) => step * power >= highest) ?? 10) * power;
}

/** @param {number} highest */
export const binaryTop = (highest) => 2 ** Math.ceil(Math.log2(Math.max(highest, 1024)));

/** @param {number} highest */
export const timeTop = (highest) =>
  TIME_TOPS.find((top) => top >= highest) ?? decimalTop(highest / 86_400_000) * 86_400_000;

/**
 * The legend gives the latest values, or those at the time that is pointed at in any chart of the page.
 * @param {string} title @param {number[]} times @param {Series[]} series @param {Scale} scale
 */
export function chart(title, times, series, { format, top: topOf, tick = format }) {
  const pointer = keep("chart pointer", () => ({ at: /** @type {number | null} */ (null) }));
  if (times.length < 2) {
    return h("figure.card.chart", h("figcaption", h("h3", title)), h("p.chart-wait", "Taking the first samples…"));
  }
  const last = times.length - 1;
  const [start, span] = [times[0], times[last] - times[0]];
  const top = topOf(Math.max(...series.flatMap(({ values }) => values)));
  const x = (/** @type {number} */ index) => (times[index] - start) / span;
  const { at } = pointer;
  const chosen =
    at === null
      ? last
      : Math.max(
          times.findLastIndex((time) => time <= at),
          0,
        );

  const lines = series.map(({ colour, values }) => {
    const points = values.map(
      (value, index) => `${(x(index) * WIDTH).toFixed(1)} ${((1 - value / top) * HEIGHT).toFixed(1)}`,
    );
    const line = `M${points.join("L")}`;
    return h("g", { class: colour }, h("path.area", { d: `${line}V${HEIGHT}H0z` }), h("path.line", { d: line }));
  });
  const dots = series.map(({ colour, values }) =>
    h("span.dot", {
      class: colour,
      style: { left: `${x(chosen) * 100}%`, bottom: `${(values[chosen] / top) * 100}%` },
    }),
  );
  const plot = h(
    "div.plot",
    {
      tabindex: 0,
      role: "slider",
      "aria-label": `${title} over time`,
      "aria-valuemax": last,
      "aria-valuenow": at === null ? undefined : chosen,
      "aria-valuetext":
        at === null
          ? "now"
          : `${clock(times[chosen])}: ${series.map(({ label, values }) => `${label} ${format(values[chosen])}`)}`,
      onpointermove: (event) => {
        const box = control(event).getBoundingClientRect();
        update(pointer, { at: start + ((event.clientX - box.left) / box.width) * span + span / last / 2 });
      },
      onkeydown: (event) => {
        const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
        if (step) update(pointer, { at: times[chosen + step] ?? times[chosen] });
      },
      onpointerleave: () => update(pointer, { at: null }),
      onblur: () => update(pointer, { at: null }),
    },
    h("svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, preserveAspectRatio: "none" }, lines.reverse()),
    at !== null && h("span.rule", { style: { left: `${x(chosen) * 100}%` } }),
    dots,
  );
  const legend = series.map(({ label, colour, values }) =>
    h("span.legend", { class: colour }, label, h("strong", format(values[chosen]))),
  );
  return h(
    "figure.card.chart",
    h("figcaption", h("h3", title, at !== null && h("span.faint", ` at ${clock(times[chosen])}`)), legend),
    h(
      "div.axis-y",
      { "aria-hidden": true },
      [tick(top), tick(top / 2), "0"].map((text) => h("span", text)),
    ),
    plot,
    h(
      "div.axis-x",
      { "aria-hidden": true },
      [0, 0.5, 1].map((share) => h("span", clock(start + share * span))),
    ),
  );
}
