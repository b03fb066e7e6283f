import { byId } from "./dom.js";
import { goLive } from "./live.js";
import { assignColours } from "./model.js";
import { renderCost } from "./panels/cost.js";
import { renderDecisions } from "./panels/decisions.js";
import { renderDetails } from "./panels/details.js";
import { renderGraph } from "./panels/graph.js";
import { renderHeader } from "./panels/header.js";
import { renderNetwork } from "./panels/network.js";
import { renderNodes } from "./panels/nodes.js";
import { renderQueries } from "./panels/queries.js";
import { renderSpace } from "./space/space.js";
import { followLink, select, subscribe, update } from "./state.js";

[assignColours, renderHeader, renderQueries, renderDetails, renderCost, renderSpace, renderGraph, renderNodes, renderNetwork, renderDecisions]
  .forEach(subscribe);

const redraw = () => update({});
const resizes = new ResizeObserver(redraw);
for (const id of ["space", "graph", "cost"]) resizes.observe(byId(id));
document.addEventListener("input", redraw);
document.addEventListener("keydown", (event) => event.key === "Escape" && select({ node: null, operator: null }));
addEventListener("hashchange", followLink);

const root = document.documentElement;
root.dataset.theme = localStorage.getItem("theme") ?? "";
byId("theme").onclick = () => {
  const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = dark ? "light" : "dark";
  localStorage.setItem("theme", root.dataset.theme);
};

goLive();
