// The cluster's cost over time, with a tick for each decision.

import { byId, h, patch } from "../dom.js";
import { clock, cost as showCost, number, roundUp } from "../format.js";
import { colourOf, totalCost } from "../model.js";
import { state } from "../state.js";
import { empty } from "../widgets.js";

const MARGIN = { right: 14, top: 8, bottom: 26 };
const DIGIT_WIDTH = 6;

const panel = byId("cost");
let pointerX = null;
panel.onpointermove = panel.onpointerleave = (event) => {
  pointerX = event.type === "pointermove" ? event.clientX - panel.getBoundingClientRect().left : null;
  renderCost();
};

export function renderCost() {
  const samples = state.costs.map(({ at, cost }) => ({ at: Date.parse(at), cost }));
  if (samples.length < 2) {
    patch(panel, empty("No samples yet"));
    patch(byId("cost-reading"));
    return;
  }
  const { clientWidth: width, clientHeight: height } = panel;
  const [first, last] = [samples[0], samples.at(-1)];
  const peak = samples.reduce((most, sample) => Math.max(most, sample.cost), 0) || 1;
  const step = roundUp(peak / 3);
  const levels = Array.from({ length: Math.ceil(peak / step) + 1 }, (_, i) => i * step);

  const left = 20 + DIGIT_WIDTH * Math.max(...levels.map((level) => number(level).length));
  const [right, floor] = [width - MARGIN.right, height - MARGIN.bottom];
  const x = (at) => left + ((right - left) * (at - first.at)) / (last.at - first.at || 1);
  const y = (cost) => floor - ((floor - MARGIN.top) * cost) / levels.at(-1);
  const trace = `M${samples.map((sample) => `${x(sample.at)},${y(sample.cost)}`).join("L")}`;
  const read = pointerX === null ? last : (samples.findLast((sample) => x(sample.at) <= pointerX) ?? first);

  patch(byId("cost-reading"), pointerX === null ? showCost(totalCost()) : `${showCost(read.cost)} at ${clock(read.at)}`);
  patch(
    panel,
    h(
      "svg",
      { width, height, role: "img", "aria-label": `Cost went from ${number(first.cost)} to ${number(last.cost)}` },
      levels.map((level) => [
        h("path", { class: "rule", d: `M${left},${y(level)}H${right}` }),
        h("text", { x: left - 6, y: y(level) + 3, "text-anchor": "end" }, number(level)),
      ]),
      h("path", { class: "under", d: `${trace}V${floor}H${left}Z` }),
      h("path", { class: "trace", d: trace }),
      h("circle", { class: "cursor", cx: x(read.at), cy: y(read.cost), r: 4 }),
      h("text", { x: left, y: height - 9 }, clock(first.at)),
      h("text", { x: right, y: height - 9, "text-anchor": "end" }, clock(last.at)),
      state.decisions
        .filter(({ at }) => Date.parse(at) >= first.at)
        .map(({ at, query }) =>
          h("path", { class: "event", d: `M${Math.min(right, x(Date.parse(at)))},${floor}v-5`, style: { "--colour": colourOf(query) } }),
        ),
    ),
  );
}
