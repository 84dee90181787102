// How an address routes: from its producers on the left, through queues, to consumers on the right.

import { h } from "../core/dom.js";
import { live } from "../core/feed.js";
import { count, cut, plural, words } from "../core/format.js";
import { href, path } from "../core/route.js";
import { card, loaded } from "./widgets.js";

const BOX = { width: 184, height: 52 };
const GAP = { x: 116, y: 18 };
const MARGIN = 12;
const NAME_LENGTH = 22;

/** @typedef {{x: number, y: number}} Point */

/**
 * Puts each node one column right of the one that first leads to it, and level with those that it leads to.
 * @param {Routes} routes @param {string} address
 */
function layOut({ nodes, edges }, address) {
  /** @type {Map<string, Point>} */
  const places = new Map();
  const claimed = new Set(nodes.filter(({ kind }) => kind === "producer").map(({ id }) => id));
  const producers = [...claimed];
  let rows = 0;
  /** @type {(id: string, x: number) => number} */
  const place = (id, x) => {
    const next = [...new Set(edges.filter(({ from, to }) => from === id && !claimed.has(to)).map(({ to }) => to))];
    for (const each of [id, ...next]) claimed.add(each);
    const levels = next.map((each) => place(each, x + 1));
    const y = levels.length ? (levels[0] + levels[levels.length - 1]) / 2 : rows++;
    places.set(id, { x, y });
    return y;
  };
  const root = nodes.find(({ kind, name }) => kind === "address" && name === address) ?? nodes[0];
  const middle = place(root.id, 0);
  const sources = [...producers, ...nodes.map(({ id }) => id).filter((id) => !claimed.has(id))];
  sources.forEach((id, index) => places.set(id, { x: -1, y: middle + index - (sources.length - 1) / 2 }));

  const all = [...places.values()];
  const [left, top] = [Math.min(...all.map(({ x }) => x)), Math.min(...all.map(({ y }) => y))];
  for (const point of all) {
    point.x = MARGIN + (point.x - left) * (BOX.width + GAP.x);
    point.y = MARGIN + (point.y - top) * (BOX.height + GAP.y);
  }
  const width = Math.max(...all.map(({ x }) => x)) + BOX.width + MARGIN;
  return { places, width, height: Math.max(...all.map(({ y }) => y)) + BOX.height + MARGIN };
}

/** @param {RouteEdge} edge @param {Point | undefined} from @param {Point | undefined} to */
function arrow({ kind, filter }, from, to) {
  if (!from || !to) return null;
  const [x1, y1, x2, y2] = [from.x + BOX.width, from.y + BOX.height / 2, to.x - 2, to.y + BOX.height / 2];
  const bend = GAP.x * 0.4;
  const label = filter ?? (kind === "forward" || kind === "dead_letter" ? words(kind).toLowerCase() : null);
  return h(
    "g.edge",
    { class: kind },
    h("title", filter ? `${words(kind)}, if ${filter}` : words(kind)),
    h("path", {
      d: `M${x1} ${y1}C${x1 + bend} ${y1} ${x2 - GAP.x + 12} ${y2} ${x2 - bend} ${y2}H${x2}m-5 -4l5 4l-5 4`,
    }),
    label && h("text", { x: x2 - 8, y: y2 + (y2 > y1 ? 16 : -8) }, cut(label, 16)),
  );
}

/** @param {RouteNode} node @param {Point | undefined} at @param {string | undefined} current */
function box({ id, kind, name, key, messages }, at, current) {
  // A client's key is the id of its connection. A plain subscriber's queue has none, and no page.
  const target =
    kind === "address"
      ? path`addresses/${name}`
      : key && (kind === "queue" ? path`queues/${key}` : path`connections/${key}`);
  const link = target ? href(target) : undefined;
  const detail = typeof messages === "number" ? `${words(kind)} · ${plural(messages, "message")}` : words(kind);
  return h(
    "a.node",
    { key: id, href: link, class: kind, "aria-current": kind === "queue" && key === current ? "true" : undefined },
    h("title", `${name} (${detail})`),
    h(
      "g",
      { transform: `translate(${at?.x} ${at?.y})` },
      h("rect", { ...BOX, rx: 9 }),
      h("circle", { cx: 16, cy: 19, r: 4 }),
      h("text.node-name", { x: 27, y: 23 }, cut(name, NAME_LENGTH)),
      h("text.node-detail", { x: 27, y: 40 }, detail),
    ),
  );
}

/** @param {string} address @param {string} [queue] The one to mark. */
export function routingCard(address, queue) {
  /** @type {Feed<Routes>} */
  const routes = live(path`addresses/${address}/routes`);
  const draw = (/** @type {Routes} */ found) => {
    const { places, width, height } = layOut(found, address);
    return [
      h(
        "div.diagram",
        h(
          "svg",
          {
            viewBox: `0 0 ${width} ${height}`,
            role: "group",
            "aria-label": `Routes of ${address}`,
            style: { "--width": `${width}px` },
          },
          found.edges.map((edge) => arrow(edge, places.get(edge.from), places.get(edge.to))),
          found.nodes.map((node) => box(node, places.get(node.id), queue)),
        ),
      ),
      found.omitted > 0 && h("p.card-foot", `${count(found.omitted)} more are left out. The lists have them all.`),
    ];
  };
  const kinds = new Set(routes.data?.edges.map(({ kind }) => kind));
  const legend = [
    kinds.has("anycast") && h("span.legend.blue", "Anycast: to one queue"),
    kinds.has("multicast") && h("span.legend.violet", "Multicast: to every queue"),
  ];
  return card("Routing", loaded(routes, draw), h("div.actions", legend));
}
