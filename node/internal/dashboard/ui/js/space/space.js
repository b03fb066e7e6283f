// The cost space: nodes by latency and load, the queries' circuits between them, and
// the selected query's ideal points and regions.

import { byId, h, patch } from "../dom.js";
import { clip, ms } from "../format.js";
import { circuitsOf, colourOf, isUp, lostNodes, operatorsOf, penaltyOf, sharesOf, troubleOf } from "../model.js";
import { explained, selectedQuery, state } from "../state.js";
import { empty } from "../widgets.js";
import { Camera } from "./camera.js";
import { placeLabels, spread } from "./crowd.js";
import * as marks from "./marks.js";
import { Plane } from "./plane.js";
import { steer } from "./steer.js";

// Sizes in pixels, by how many nodes are in view. Even an idle node stands a little
// above the ground, or it would hide the ideal point at its foot.
const DENSITIES = [
  { upTo: 20, radius: 6.5, spacing: 50, stand: 20, lift: 50 },
  { upTo: 150, radius: 4.5, spacing: 22, stand: 13, lift: 40 },
  { upTo: Infinity, radius: 2.6, spacing: 7, stand: 0, lift: 30, crowded: true },
];
// More would hide the nodes, so the thinnest circuits and the plainest labels go.
const MAX_CIRCUITS = { selected: 200, others: 60 };
const MAX_LABELS = 150;

const panel = byId("space");
const plane = new Plane();
const camera = new Camera();
let points = new Map(); // each node's place on the plane, by name
let nudges = new Map(); // how far from there it is drawn, in pixels

steer(panel, camera, {
  redraw: renderSpace,
  // The middle of a map is often empty, so zooming closes in on a node.
  focus() {
    const offCentre = ([x, y]) => Math.hypot(x - camera.width / 2, y - camera.height / 2);
    const candidates = points.has(state.node) ? [points.get(state.node)] : [...points.values()];
    return candidates.map((point) => camera.toScreen(point)).sort((a, b) => offCentre(a) - offCentre(b))[0];
  },
  showAll() {
    camera.steered = false;
    if (points.size > 0) camera.frame([...points.values()]);
  },
  showQuery() {
    const hosts = [...hostsOf(selectedQuery())].map((name) => points.get(name)).filter(Boolean);
    if (hosts.length === 0) return;
    camera.frame(hosts);
    camera.steered = true;
  },
});

/** Returns the nodes that run any of a query's operators now. */
function hostsOf(query, operators = operatorsOf(query)) {
  const lost = lostNodes();
  return new Set(operators.flatMap((operator) => sharesOf(query, operator)).map(([node]) => node).filter((node) => !lost(node)));
}

export function renderSpace() {
  const nodes = state.nodes.filter((node) => node.coordinate?.vec_ms?.length > 0);
  if (nodes.length === 0) {
    patch(panel, empty("No coordinates yet", "Nodes appear here once they have measured one another."));
    patch(byId("legend"));
    return;
  }
  plane.fit(nodes.map((node) => node.coordinate.vec_ms));
  points = new Map(nodes.map((node) => [node.name, plane.project(node.coordinate.vec_ms)]));
  camera.follow([...points.values()], panel.clientWidth, panel.clientHeight);

  const { width, height } = camera;
  const inView = ([x, y]) => x >= 0 && x <= width && y >= 0 && y <= height;
  const visible = [...points.values()].filter((point) => inView(camera.toScreen(point))).length;
  const density = DENSITIES.find(({ upTo }) => visible <= upTo);
  const spots = spotsOf(nodes, density);
  const ideals = idealsOf(spots);
  const colour = colourOf(state.query);
  patch(
    panel,
    marks.ground(camera),
    h(
      "svg",
      { width, height, class: [density.crowded && "crowded"], style: { "--colour": colour }, "aria-hidden": true },
      h("g", { class: "region" }, ideals.map(({ name, region }) => marks.region(name, region))),
      circuits(spots),
      h("g", null, [...spots.values()].sort((a, b) => a.marked - b.marked).map(marks.node)),
      h("g", { class: "ideals" }, ideals.map(marks.ideal)),
      h("g", { class: "labels" }, labels(spots, ideals, density).map(marks.label)),
    ),
  );
  patch(byId("legend"), legend(colour));
}

function spotsOf(nodes, density) {
  const query = selectedQuery();
  const hosts = hostsOf(query);
  const spots = nodes.map((node) => {
    const [x, y] = camera.toScreen(points.get(node.name));
    const penalty = penaltyOf(node, query);
    const hosting = hosts.has(node.name);
    const marked = hosting || node.name === state.node || troubleOf(node) !== null;
    const radius = marked ? Math.max(4, density.radius) : density.radius;
    const lift = isUp(node) ? density.stand + density.lift * penalty.part : 0;
    return { node, x, y, nudge: nudges.get(node.name), lift, radius, penalty, hosting, marked };
  });
  spread(spots, density.spacing);
  nudges = new Map(spots.map((spot) => [spot.node.name, spot.nudge]));
  return new Map(spots.map((spot) => [spot.node.name, { ...spot, x: spot.x + spot.nudge[0], y: spot.y + spot.nudge[1] }]));
}

/** Returns the ideal point of the selected operator, or else of each one that is not pinned. */
function idealsOf(spots) {
  const find = (names) => names.map((name) => spots.get(name)).filter(Boolean);
  return (explained()?.operators ?? [])
    .filter(({ name, pinned, ideal }) => !pinned && ideal && [null, name].includes(state.operator))
    .map((operator) => {
      const [x, y] = camera.toScreen(plane.project(operator.ideal));
      // An ideal point is often at a node, so it takes the nudge of the nearest.
      const away = (spot) => Math.hypot(spot.x - spot.nudge[0] - x, spot.y - spot.nudge[1] - y);
      const nearest = [...spots.values()].reduce((best, spot) => (away(spot) < away(best) ? spot : best));
      return {
        name: operator.name,
        x: x + nearest.nudge[0],
        y: y + nearest.nudge[1],
        region: find(operator.region ?? []),
        hosts: find([...hostsOf(selectedQuery(), [operator])]),
      };
    });
}

function circuits(spots) {
  const lost = lostNodes();
  const all = state.queries
    .flatMap((query) => circuitsOf(query, lost))
    .filter(({ from, to }) => spots.has(from) && spots.has(to))
    .sort((a, b) => b.rate - a.rate);
  const selected = all.filter(({ query }) => query === state.query).slice(0, MAX_CIRCUITS.selected);
  const others = all.filter(({ query }) => query !== state.query).slice(0, MAX_CIRCUITS.others);
  const draw = (circuit) => marks.circuit(circuit, spots, (selected[0] ?? others[0]).rate || 1);
  return [h("g", { class: "backdrop" }, others.map(draw)), h("g", null, selected.map(draw))];
}

function labels(spots, ideals, density) {
  const rank = (spot) => 4 * (spot.node.name === state.node) + 2 * spot.hosting + spot.marked;
  const heads = [...spots.values()]
    .filter((spot) => (spot.marked || !density.crowded) && spot.x > 0 && spot.x < camera.width && spot.y > 0 && spot.y < camera.height)
    .sort((a, b) => rank(b) - rank(a))
    .slice(0, MAX_LABELS)
    .map(({ node, x, y, lift, radius, hosting, marked }) => ({
      key: node.name, text: clip(node.name, 20), x, y: y - lift, radius: radius + (hosting ? 4 : 1), marked,
    }));
  return placeLabels(heads, [...heads, ...ideals.map(({ x, y }) => ({ x, y, radius: 6 }))], camera);
}

function legend(colour) {
  const swatch = (kind) => h("i", { class: ["swatch", kind], style: { "--colour": colour } });
  return [
    h("span", null, "idle", swatch("heat"), "loaded"),
    h("span", null, swatch("stream"), "circuit, by rate"),
    h("span", null, h("i", { class: "star" }, "★"), "ideal point"),
    h("span", null, swatch("area"), "region"),
    h("span", { class: "scale" }, `a square is ${ms(marks.squareMs(camera))}`),
  ];
}
