// The selected query's operators, each with the fraction that every node runs.

import { byId, h, patch } from "../dom.js";
import { fit, percent, rate, widthOf } from "../format.js";
import { colourOf, flowsOf, isEndpoint, lostNodes, operatorsOf, sharesOf, specOf, streamsOf } from "../model.js";
import { selectedQuery, state, toggleOperator } from "../state.js";
import { empty, listbox, options } from "../widgets.js";
import { layOut } from "./layers.js";

const CARD = { width: 144, head: 25, row: 18, foot: 5 };
const GAP = { x: 56, y: 8 };
const PADDING = 8;
const MAX_ROWS = 4;
// A graph that would have to shrink further scrolls instead.
const MIN_SCALE = 0.66;

export function renderGraph() {
  const panel = byId("graph");
  const query = selectedQuery();
  const { boxes, edges } = graphOf(query);
  patch(byId("graph-caption"), query?.name);
  if (boxes.length === 0) {
    patch(panel, empty("No query to draw", "A query's operators appear here, with each node's fraction."));
    return;
  }
  const layout = layOut(boxes, edges, GAP.y);
  const width = layout.columns * (CARD.width + GAP.x) - GAP.x + 2 * PADDING;
  const height = layout.height + 2 * PADDING;
  const scale = Math.max(MIN_SCALE, Math.min(1.1, (panel.offsetWidth - 24) / width, (panel.offsetHeight - 8) / height));
  const byName = new Map(boxes.map((box) => [box.name, box]));
  const fastest = Math.max(1, ...edges.map((edge) => edge.rate ?? 0));
  const option = options([...byName.keys()], state.operator, toggleOperator);
  patch(
    panel,
    h(
      "svg",
      {
        key: query.name,
        width: width * scale,
        height: height * scale,
        viewBox: `${-PADDING} ${-PADDING} ${width} ${height}`,
        style: { "--colour": colourOf(query.name) },
        ...listbox("Operators"),
      },
      h("g", { "aria-hidden": true }, edges.map((edge) => curve(byName.get(edge.from), byName.get(edge.to), edge.rate, fastest))),
      boxes.map((box) => card(box, option(box.name))),
    ),
  );
}

/** Returns what runs, or the query as it was submitted while nothing does. */
function graphOf(query) {
  const placed = operatorsOf(query).length > 0;
  const operators = placed ? operatorsOf(query) : (query?.spec?.operators ?? []);
  const names = new Set(operators.map((operator) => operator.name));
  const lost = lostNodes();
  const carried = (stream) => flowsOf(query, stream, lost).reduce((sum, flow) => sum + flow.rate, 0);
  const edges = placed
    ? streamsOf(query).map((stream) => ({ from: stream.from, to: stream.to, rate: carried(stream) }))
    : operators.flatMap(({ name, inputs }) => (inputs ?? []).map((input) => ({ from: input.from ?? input, to: name })));
  return {
    boxes: operators.map((operator) => boxOf(query, operator, lost)),
    edges: edges.filter(({ from, to }) => names.has(from) && names.has(to)),
  };
}

/** A box's rows are [node, share, whether it is lost], with the lost ones first. */
function boxOf(query, operator, lost) {
  const spec = specOf(query, operator.name);
  const rows = sharesOf(query, operator).map(([node, share]) => [node, share, lost(node)]);
  rows.sort((a, b) => b[2] - a[2]);
  if (rows.length > MAX_ROWS) {
    const rest = rows.splice(MAX_ROWS - 1);
    rows.push([`${rest.length} more nodes`, rest.reduce((sum, [, share]) => sum + share, 0)]);
  }
  const height = CARD.head + CARD.row * Math.max(1, rows.length) + CARD.foot;
  const title = operator.step_of ?? operator.copy_of ?? operator.name;
  return { name: operator.name, title, note: noteOn(operator, spec), pinned: Boolean(spec?.node), rows, height };
}

function noteOn(operator, spec) {
  if (operator.reuses) return "shared";
  if (operator.step_of) return "step";
  if (operator.copy_of) return "copy";
  if (operator.shares_by_period) return "elastic";
  if (isEndpoint(spec?.node)) return "endpoint";
  return spec?.node ? "pinned" : (spec?.kind ?? spec?.distribution ?? "");
}

const leftOf = (box) => box.column * (CARD.width + GAP.x);

function curve(from, to, perSecond, fastest) {
  const [x1, y1] = [leftOf(from) + CARD.width, from.y + from.height / 2];
  const [x2, y2] = [leftOf(to), to.y + to.height / 2];
  const thickness = 1.25 + 6 * Math.sqrt((perSecond ?? 0) / fastest);
  // Streams that meet at one reader would print their rates on top of one another.
  const [labelX, ownY, otherY] = from.readers.length > 1 ? [x2 - GAP.x / 2, y2, y1] : [x1 + GAP.x / 2, y1, y2];
  const labelY = otherY < ownY - 1 ? ownY + thickness / 2 + 11 : ownY - thickness / 2 - 4;
  return h(
    "g",
    { class: ["edge", perSecond === 0 && "idle"] },
    h("path", { d: `M${x1},${y1}C${x2 - GAP.x / 2},${y1} ${x2 - GAP.x / 2},${y2} ${x2},${y2}`, "stroke-width": thickness }),
    perSecond !== undefined && h("text", { x: labelX, y: labelY }, rate(perSecond)),
  );
}

function card(box, props) {
  const { name, title, note, rows } = box;
  const [left, right] = [9, CARD.width - 9];
  const shares = rows.map(([node, share, lost]) => `${node} ${percent(share)}${lost ? " (lost)" : ""}`).join(", ");
  const besides = (end) => right - left - widthOf(end, "10px") - 5;
  return h(
    "g",
    {
      class: ["operator", !box.pinned && "free", rows.length === 0 && "unplaced"],
      transform: `translate(${leftOf(box)},${box.y})`,
      ...props,
    },
    h("title", null, `${name}: ${shares || "not placed"}`),
    h("rect", { class: "card", width: CARD.width, height: box.height, rx: 7 }),
    h("text", { class: "title", x: left, y: 17 }, fit(title, besides(note), "600 12px")),
    h("text", { class: "note end", x: right, y: 17 }, note),
    rows.length === 0 && h("text", { class: "note", x: left, y: CARD.head + 12 }, "not placed"),
    rows.map(([node, share, lost], i) =>
      h(
        "g",
        { key: node, class: [lost && "lost"], transform: `translate(0,${CARD.head + i * CARD.row})` },
        h("rect", { class: "share", x: 5, width: share * (CARD.width - 10), height: CARD.row - 2, rx: 3 }),
        h("text", { x: left, y: 12 }, fit(node, besides("100%"), "11px")),
        h("text", { class: "note end", x: right, y: 12 }, lost ? "lost" : percent(share)),
      ),
    ),
  );
}
