// Describes what is selected: a node, else an operator, else the query.

import { byId, h, patch } from "../dom.js";
import { amount, bytes, ms, number, percent } from "../format.js";
import { act } from "../live.js";
import { colourOf, operatorsOf, own, penaltyOf, placementOf, sharesOf, specOf, standingOf, troubleOf } from "../model.js";
import { explained, selectedNode, selectedQuery, state, update } from "../state.js";
import { dot, empty, name, tag } from "../widgets.js";

const MAX_HOSTED = 50;

export function renderDetails() {
  const [node, query] = [selectedNode(), selectedQuery()];
  if (node) patch(byId("details"), nodeDetails(node));
  else if (query && state.operator !== null) patch(byId("details"), operatorDetails(query, state.operator));
  else if (query) patch(byId("details"), queryDetails(query));
  else patch(byId("details"), empty("Nothing selected", "Select a node to see its details."));
}

const header = (title, ...rest) => h("header", null, name(title, "h2"), rest);
const body = (key, ...parts) => h("div", { key, class: "body scroll", tabindex: 0 }, parts);
const close = (changes) => h("button", { class: "square", "aria-label": "Close", onclick: () => update(changes) }, "×");
const section = (title, content) => content && h("div", null, h("h3", null, title), content);

/** Lists [label, value] pairs, leaving out those with no value. */
function facts(pairs) {
  const rows = pairs.filter(([, value]) => value);
  return rows.length > 0 && h("dl", { class: "facts" }, rows.map(([label, value]) => h("div", null, name(label, "dt"), h("dd", null, value))));
}

function queryDetails(query) {
  const [placement, breakdown, explanation] = [placementOf(query), query.plan?.breakdown, explained()];
  const [word, tone] = standingOf(query);
  return [
    h("header", null, dot(colourOf(query.name)), name(query.name, "h2"), tag(word, tone)),
    body(
      `query ${query.name}`,
      state.demo && h("p", { class: "hint" }, "Select a node to load or kill it, and watch its work move."),
      query.wait && h("p", { class: "alert warn" }, waiting(query)),
      query.reasons?.map((reason) => h("p", { class: "alert warn" }, reason)),
      facts([
        ["Traffic cost", breakdown && number(breakdown.traffic)],
        ["Load cost", breakdown && number(breakdown.load)],
        ["Share of node prices", breakdown && number(breakdown.price)],
        ["Worst delay", placement && ms(placement.delay_ms)],
        ["Plan", placement && `${query.plan.status}, by ${query.plan.solver}`],
        ["Scope", query.plan?.scope],
        ["Space", query.spec?.space],
        ["Engine", query.spec?.engine],
        ["Cost of a restart", explanation?.restart_cost && number(explanation.restart_cost)],
        ["Owner", query.owner],
        ["Epoch", query.epoch],
      ]),
      explanation?.error && h("p", { class: "muted" }, `No ideal points or regions: ${explanation.error}`),
      section("Shapes that cost more", explanation?.runners_up?.length > 0 && h("ul", null, explanation.runners_up.map(runnerUp))),
    ),
  ];
}

function waiting({ phase, wait: { nodes, coordinator, since } }) {
  const parties = [nodes && `the engine on ${nodes.join(", ")}`, coordinator && `the coordinator of ${coordinator}`];
  return `Waiting since ${new Date(since).toLocaleTimeString()} for ${parties.filter(Boolean).join(" and ")} to confirm ${phase}`;
}

const runnerUp = ({ shape, cost }) =>
  h("li", { class: "shape" }, h("span", { class: "muted" }, shape), h("span", { class: "number" }, number(cost)));

function operatorDetails(query, operator) {
  const placed = operatorsOf(query).find((candidate) => candidate.name === operator) ?? {};
  const spec = specOf(query, placed.step_of ?? placed.copy_of ?? operator) ?? {};
  const why = explained()?.operators?.find((candidate) => candidate.name === operator);
  const alternatives = why?.alternatives?.map(({ node, extra_cost: extra, reason }) =>
    h("li", null, node, extra != null && ` ${extra < 0 ? "" : "+"}${number(extra)}`, h("p", { class: "muted" }, reason)),
  );
  return [
    header(operator, close({ operator: null })),
    body(
      `operator ${operator}`,
      facts([
        ["Distribution", spec.distribution],
        ["Key", spec.key],
        ["Covers", placed.covers?.join(", ")],
        ["Reuses", placed.reuses],
        ...Object.entries(placed.demand?.[""] ?? {}).map(([resource, demand]) => [resource, amount(resource, demand)]),
        ["State", spec.state && bytes(spec.state)],
        ["Region", why?.region && `${why.region.length} nodes`],
        ["Mapping error", why && !why.pinned && ms(why.mapping_error_ms)],
      ]),
      section("Runs on", facts(sharesOf(placed).map(([node, share]) => [node, percent(share)]))),
      section("Why not elsewhere", alternatives?.length > 0 && h("ul", null, alternatives)),
      section("Config", spec.config && h("pre", null, JSON.stringify(spec.config, null, 2))),
    ),
  ];
}

function nodeDetails(node) {
  const hosted = state.queries.flatMap((query) =>
    operatorsOf(query)
      .filter((operator) => own(operator.shares, node.name))
      .map((operator) => [`${query.name} / ${operator.name}`, percent(operator.shares[node.name])]),
  );
  if (hosted.length > MAX_HOSTED) hosted.splice(MAX_HOSTED, Infinity, ["and", `${hosted.length - MAX_HOSTED} more`]);
  const granted = ([resource, capacity]) => [
    `Granted ${resource}`,
    `${amount(resource, own(node.committed, resource) ?? 0)} of ${amount(resource, capacity)}`,
  ];
  return [
    header(node.name, tag(...(troubleOf(node) ?? ["alive", "good"])), close({ node: null })),
    body(
      `node ${node.name}`,
      state.demo?.has(node.name) === true && demoActions(node.name),
      state.demoError && h("p", { class: "alert bad", role: "alert" }, state.demoError),
      facts([
        ...Object.entries(node.capacity ?? {}).map(granted),
        ...Object.entries(node.load ?? {}).map(([resource, load]) => [`Other ${resource} load`, percent(load)]),
        ["Load penalty", ms(penaltyOf(node, selectedQuery()).ms)],
        [`RTT from ${state.status.node}`, node.rtt_ms && ms(node.rtt_ms)],
        ["Engine", node.engine],
        ["Coordinators", node.coordinators?.join(", ")],
        ["Price", number(node.price)],
        ["Address", node.addr],
      ]),
      section("Runs", facts(hosted)),
      section("Labels", facts(Object.entries(node.labels ?? {}))),
    ),
  ];
}

function demoActions(node) {
  const button = (id, label, style, action, load) => h("button", { id, class: style, onclick: () => act(node, action, load) }, label);
  const buttons = state.demo.get(node)
    ? [
        button("load", "Load 90%", "primary", "load", { cpu: 0.9 }),
        button("idle", "Idle", null, "load", { cpu: 0 }),
        button("kill", "Kill", "danger", "kill"),
      ]
    : button("revive", "Revive", "primary", "revive");
  return h("div", { class: "actions" }, buttons);
}
