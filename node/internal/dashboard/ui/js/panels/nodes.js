// Each node's use of one resource, split by query.

import { byId, h, patch } from "../dom.js";
import { amount, isPort, percent } from "../format.js";
import { colourOf, demandByNode, isUp, own, troubleOf } from "../model.js";
import { state, toggleNode } from "../state.js";
import { empty, listbox, more, name, options, tag } from "../widgets.js";

const MAX_ROWS = 600;
// A list that fits on the screen keeps its order, so that rows stay under the pointer.
const SORT_BEYOND = 16;

export function renderNodes() {
  const resources = [...new Set(["cpu", ...state.nodes.flatMap((node) => Object.keys(node.capacity ?? {}))])].filter((r) => !isPort(r));
  patch(byId("resource"), resources.map((resource) => h("option", { key: resource, value: resource }, resource)));
  const resource = byId("resource").value;

  const filter = byId("node-filter").value.trim().toLowerCase();
  const matches = state.nodes.filter((node) => searchText(node).includes(filter));
  if (matches.length === 0) {
    patch(byId("nodes"), empty(state.nodes.length ? "No node matches" : "No nodes yet"));
    return;
  }
  if (state.nodes.length > SORT_BEYOND) {
    const troubled = (node) => troubleOf(node) !== null;
    matches.sort((a, b) => troubled(b) - troubled(a) || used(b, resource) - used(a, resource));
  }
  const shown = matches.slice(0, MAX_ROWS);
  const option = options(shown.map((node) => node.name), state.node, toggleNode);
  const demands = demandByNode(resource);
  const rows = shown.map((node) => row(node, resource, demands.get(node.name) ?? new Map(), option(node.name)));
  patch(
    byId("nodes"),
    h("ul", { class: "rows", ...listbox("Nodes") }, rows),
    more(matches.length - shown.length, "; filter to find them"),
  );
}

function searchText(node) {
  const labels = Object.entries(node.labels ?? {}).map(([key, value]) => `${key}=${value}`);
  return [node.name, node.site, troubleOf(node)?.[0], ...labels].join(" ").toLowerCase();
}

/** Returns the part of a node's capacity that is granted to queries. */
function committed(node, resource) {
  const capacity = own(node.capacity, resource);
  return capacity ? (own(node.committed, resource) ?? 0) / capacity : 0;
}

const used = (node, resource) => committed(node, resource) + (own(node.load, resource) ?? 0);

function row(node, resource, demands, props) {
  const trouble = troubleOf(node);
  const measurable = isUp(node) && own(node.capacity, resource) > 0;
  return h(
    "li",
    { class: ["row", !isUp(node) && "gone"], ...props },
    name(node.name),
    measurable && bar(node, resource, demands),
    trouble && tag(...trouble),
    h("span", { class: "number muted" }, measurable ? percent(used(node, resource)) : "–"),
  );
}

function bar(node, resource, demands) {
  const capacity = node.capacity[resource];
  const segment = (part, title, props, colour) =>
    h("i", { title: `${title}: ${percent(part)}`, style: { width: `${100 * part}%`, "--colour": colour }, ...props });
  const planned = [...demands.values()].reduce((sum, demand) => sum + demand / capacity, 0);
  const reserved = Math.max(0, committed(node, resource) - planned);
  return h(
    "span",
    { class: "bar" },
    [...demands].map(([query, demand]) =>
      segment(demand / capacity, `${query}, ${amount(resource, demand)}`, { key: `query ${query}` }, colourOf(query)),
    ),
    segment(reserved, "Granted beyond the plans, as during a move", { key: "reserved", class: "reserved" }),
    segment(own(node.load, resource) ?? 0, "Other load", { key: "other", class: "other" }),
    segment(node.headroom, "Headroom", { key: "headroom", class: "headroom" }),
  );
}
