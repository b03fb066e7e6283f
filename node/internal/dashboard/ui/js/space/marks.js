// The shapes on the map. A spot is a node on the screen: its foot is at x and y, and
// its head is `lift` pixels above that.

import { h } from "../dom.js";
import { ms, percent, rate, roundUp } from "../format.js";
import { colourOf, isUp, troubleOf } from "../model.js";
import { state, toggleNode } from "../state.js";
import { hull } from "./crowd.js";

const MIN_SQUARE_PIXELS = 36;
const STAR = "M0,-8L2.1,-2.9 7.6,-2.5 3.4,1.1 4.7,6.5 0,3.6 -4.7,6.5 -3.4,1.1 -7.6,-2.5 -2.1,-2.9Z";

const pair = (x, y) => `${x.toFixed(1)},${y.toFixed(1)}`;
const at = (x, y) => ({ transform: `translate(${x.toFixed(1)}px,${y.toFixed(1)}px)` });

/** Returns the side of a square of the ground, in ms. */
export const squareMs = (camera) => roundUp(MIN_SQUARE_PIXELS / camera.scale);

export function ground(camera) {
  const { width, height } = camera;
  const step = squareMs(camera);
  const corners = [[0, 0], [width, 0], [0, height], [width, height]].map((corner) => camera.toPlane(corner));
  const [xs, ys] = [0, 1].map((axis) => {
    const [low, high] = [Math.min, Math.max].map((extreme) => extreme(...corners.map((corner) => corner[axis] / step)));
    return Array.from({ length: Math.ceil(high - low) + 2 }, (_, i) => (Math.floor(low) + i) * step);
  });
  const line = (from, to) => `M${pair(...camera.toScreen(from))}L${pair(...camera.toScreen(to))}`;
  const lines = [...xs.map((x) => line([x, ys[0]], [x, ys.at(-1)])), ...ys.map((y) => line([xs[0], y], [xs.at(-1), y]))];
  return h("svg", { class: "ground", width, height, "aria-hidden": true }, h("path", { d: lines.join("") }));
}

export function region(name, spots) {
  return spots.length > 0 && h("path", { key: name, d: `M${hull(spots).map(({ x, y }) => pair(x, y)).join("L")}Z` });
}

/** Draws an ideal point, with a line to each node that stands in for it. */
export function ideal({ name, x, y, hosts }) {
  return h(
    "g",
    { key: name },
    hosts.map((host) => h("path", { class: "mapping-error", d: `M${pair(x, y)}L${pair(host.x, host.y - host.lift)}` })),
    h("path", { class: "ideal", d: STAR, style: at(x, y) }),
  );
}

export function circuit({ key, query, from, to, rate: perSecond }, spots, fastest) {
  const [a, b] = [from, to].map((name) => spots.get(name));
  const [x1, y1, x2, y2] = [a.x, a.y - a.lift, b.x, b.y - b.lift];
  // Bending to the left keeps the two directions between a pair of nodes apart.
  const d = `M${pair(x1, y1)}Q${pair((x1 + x2) / 2 + 0.16 * (y2 - y1), (y1 + y2) / 2 - 0.16 * (x2 - x1))} ${pair(x2, y2)}`;
  const selected = query === state.query;
  const width = 1.25 + (selected ? 5.5 : 3) * Math.sqrt(Math.min(1, perSecond / fastest));
  return h(
    "g",
    { key, class: ["circuit", selected && "selected"], style: { "--colour": colourOf(query) } },
    h("title", null, `${query}: ${from} to ${to}, ${rate(perSecond)}`),
    h("path", { class: "pipe", d, "stroke-width": width }),
    selected && h("path", { class: "events", d, "stroke-width": Math.max(2.5, 0.6 * width) }),
  );
}

function heatColour(load) {
  const [from, to, part] = load < 0.5 ? ["idle", "busy", 2 * load] : ["busy", "full", 2 * load - 1];
  return `color-mix(in oklch, var(--${from}), var(--${to}) ${Math.round(100 * part)}%)`;
}

export function node({ node, x, y, lift, radius, penalty, hosting, marked }) {
  const trouble = troubleOf(node);
  const load = Object.entries(node.load ?? {}).map(([resource, part]) => `${resource} ${percent(part)}`);
  const arm = Math.max(3.5, 0.7 * radius);
  return h(
    "g",
    {
      key: node.name,
      class: ["node", marked && "marked", node.name === state.node && "selected", trouble?.[0] === "overloaded" && "overloaded"],
      style: { ...at(x, y), "--heat": heatColour(Math.sqrt(penalty.part)) },
      "data-name": node.name,
      onclick: () => toggleNode(node.name),
    },
    h("title", null, `${node.name}: ${trouble?.[0] ?? [...load, `adds ${ms(penalty.ms)}`].join(", ")}`),
    isUp(node) && h("ellipse", { class: "foot", rx: 0.8 * radius, ry: 0.35 * radius }),
    h("path", { class: "stem", d: `M0,0V${-lift.toFixed(1)}` }),
    h(
      "g",
      { style: at(0, -lift) },
      h("circle", { class: "halo", r: radius + (marked ? 7 : 3) }),
      hosting && h("circle", { class: "ring", r: radius + 3 }),
      isUp(node)
        ? h("circle", { class: "head", r: radius })
        : h("path", { class: ["cross", trouble[1]], d: `M${-arm},${-arm}L${arm},${arm}M${-arm},${arm}L${arm},${-arm}` }),
    ),
  );
}

export function label({ key, text, marked, anchor, start, baseline }) {
  return h("text", { key, class: [marked && "marked"], "text-anchor": anchor, style: at(start, baseline) }, text);
}
