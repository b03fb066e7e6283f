// Describes what is selected: a node, else an operator, else the query.

import { byId, h, patch } from "../dom.js";
import { amount, bytes, cost, isPort, ms, number, percent, rate, signed } from "../format.js";
import { act, askWhyNot } from "../live.js";
import {
  colourOf, lostNodes, operatorsOf, own, penaltyOf, placementOf, ranked, sharesOf, specOf, standingOf, troubleOf,
} from "../model.js";
import { explained, select, selectedNode, selectedQuery, state } from "../state.js";
import { dot, empty, linkRow, name, tag } from "../widgets.js";

const MAX_HOSTED = 50;

export function renderDetails() {
  patch(byId("details"), details(selectedNode(), selectedQuery()));
}

function details(node, query) {
  if (state.node !== null) return node ? nodeDetails(node) : missing("node", state.node);
  if (query) return state.operator === null ? queryDetails(query) : operatorDetails(query, state.operator);
  return state.query === null ? empty("Nothing selected", "Select a node to see its details.") : missing("query", state.query);
}

const missing = (kind, wanted) => empty(`There is no ${kind} “${wanted}”`, "It may have been removed, or the link may be mistyped.");

const header = (title, ...rest) => h("header", null, name(title, "h2"), rest);
const body = (key, ...parts) => h("div", { key, class: "body scroll", tabindex: 0 }, parts);
const close = (changes) => h("button", { class: "square", "aria-label": "Close", onclick: () => select(changes) }, "×");
const section = (title, content) => !!content && h("div", null, h("h3", null, title), content);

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
      explanation?.limited_by && h("p", { class: "alert plain" }, explanation.limited_by),
      facts([
        ["Cost", query.plan && cost(query.plan.cost)],
        ["Traffic cost", breakdown && cost(breakdown.traffic)],
        ["Load cost", breakdown && cost(breakdown.load)],
        ["Egress an hour", breakdown?.egress && cost(breakdown.egress)],
        ["Share of node prices", breakdown && cost(breakdown.price)],
        ["Worst delay", placement && ms(placement.delay_ms)],
        ["Delay limit", query.spec?.max_delay != null && ms(query.spec.max_delay)],
        ["Priority", query.spec?.priority],
        ["Period", query.period],
        ["Team", query.team],
        ["Plan", placement && `${query.plan.status}, by ${query.plan.solver}`],
        ["Scope", query.plan?.scope],
        ["Space", query.spec?.space],
        ["Engine", query.spec?.engine],
        ["Cost of a restart", explanation?.restart_cost && cost(explanation.restart_cost)],
        ["Owner", query.owner],
        ["Epoch", query.epoch],
      ]),
      explanation?.error && h("p", { class: "muted" }, `No ideal points or regions: ${explanation.error}`),
      section("Limits that it uses", query.plan?.links && h("ul", null, query.plan.links.map(linkRow))),
      section("Shapes that would cost less now", shapes(explanation, (extra) => extra < 0)),
      section("Shapes that cost more", shapes(explanation, (extra) => extra >= 0)),
    ),
  ];
}

function waiting({ phase, wait: { nodes, coordinator, since } }) {
  const parties = [nodes && `the engine on ${nodes.join(", ")}`, coordinator && `the coordinator of ${coordinator}`];
  return `Waiting since ${new Date(since).toLocaleTimeString()} for ${parties.filter(Boolean).join(" and ")} to confirm ${phase}`;
}

/** Lists other shapes by what they add to the cost that they were compared with, which may since have drifted. */
function shapes(explanation, matches) {
  const rows = (explanation?.runners_up ?? []).map(({ shape, cost: other }) => [shape, other - explanation.cost]).filter(([, extra]) => matches(extra));
  const row = ([shape, extra]) => h("li", { class: "shape" }, h("span", { class: "muted" }, shape), h("span", { class: "number" }, signed(extra)));
  return rows.length > 0 && h("ul", null, rows.map(row));
}

function operatorDetails(query, operator) {
  const placed = operatorsOf(query).find((candidate) => candidate.name === operator);
  const spec = specOf(query, placed?.step_of ?? placed?.copy_of ?? operator);
  if (!placed && !spec) return [header(operator, close({ operator: null })), missing("operator", operator)];
  const why = explained()?.operators?.find((candidate) => candidate.name === operator);
  const peak = (values) => Math.max(...[values].flat());
  return [
    header(operator, close({ operator: null })),
    body(
      `operator ${operator}`,
      !placed && ["It is not placed.", ...(query.reasons ?? [])].map((reason) => h("p", { class: "alert warn" }, reason)),
      why?.reason && h("p", { class: "alert plain" }, why.reason),
      facts([
        ["Pinned to", !placed?.step_of && spec?.node],
        ["Reads", !placed && spec.inputs?.map((input) => input.from ?? input).join(", ")],
        ["Output", !placed && spec.rate && rate(peak(spec.rate))],
        ["Distribution", spec?.distribution],
        ["Key", spec?.key],
        ["Requires", Object.entries(spec?.requires ?? {}).map((label) => label.join("=")).join(", ")],
        ["Covers", placed?.covers?.join(", ")],
        ["Reuses", placed?.reuses],
        ...Object.entries((placed ? placed.demand?.[""] : spec.demand) ?? {}).map(([resource, demand]) => [resource, amount(resource, peak(demand))]),
        ["State", spec?.state && bytes(spec.state)],
        ["Region", why?.region && `${why.region.length} nodes`],
        ["Mapping error", why && !why.pinned && ms(why.mapping_error_ms)],
      ]),
      placed && [hosts(query, placed), section("Why not elsewhere", [whyNot(query, operator), alternatives(why)])],
      section("Config", spec?.config && h("pre", null, JSON.stringify(spec.config, null, 2))),
    ),
  ];
}

function hosts(query, placed) {
  const lost = lostNodes();
  const list = (shares) => facts(shares.map(([node, share]) => [node, lost(node) ? tag(`${percent(share)} lost`, "bad") : percent(share)]));
  const others = Object.entries(placed.shares_by_period ?? {}).filter(([period]) => period !== query.period);
  return [section("Runs on", list(sharesOf(query, placed))), others.map(([period, shares]) => section(`In ${period}`, list(ranked(shares))))];
}

function alternatives(why) {
  const row = ({ node, extra_cost: extra, reason }) => h("li", null, node, !!extra && ` ${signed(extra)}`, h("p", { class: "muted" }, reason));
  return why?.alternatives?.length > 0 && h("ul", null, why.alternatives.map(row));
}

/** Lets the visitor choose a node, and shows the agent's answer. */
function whyNot(query, operator) {
  const asked = state.whyNot?.query === query.name && state.whyNot.operator === operator ? state.whyNot : {};
  const why = asked.answer?.operators?.find((candidate) => candidate.name === operator);
  const choice = (value, text) => h("option", { key: value, value, selected: value === asked.node ? "" : null }, text);
  return h(
    "div",
    { id: "why-not", key: query.name },
    h(
      "select",
      { "aria-label": "Ask why not on a node", onchange: (event) => askWhyNot(event.target.value) },
      choice("", "Ask about a node…"),
      state.nodes.map((node) => choice(node.name, node.name)),
    ),
    !!asked.node && h("div", { role: "status" }, alternatives(why) || (asked.answer?.error ?? why?.reason ?? "Asking…")),
  );
}

function nodeDetails(node) {
  const hosted = state.queries.flatMap((query) =>
    operatorsOf(query)
      .flatMap((operator) => sharesOf(query, operator).map(([host, share]) => host === node.name && [`${query.name} / ${operator.name}`, percent(share)]))
      .filter(Boolean),
  );
  if (hosted.length > MAX_HOSTED) hosted.splice(MAX_HOSTED, Infinity, ["and", `${hosted.length - MAX_HOSTED} more`]);
  const granted = ([resource, capacity]) =>
    isPort(resource)
      ? [resource, rate(capacity)]
      : [`Granted ${resource}`, `${amount(resource, own(node.committed, resource) ?? 0)} of ${amount(resource, capacity)}`];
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
        ["Site", node.site !== node.name && node.site],
        ["Engine", node.engine],
        ["Coordinators", node.coordinators?.join(", ")],
        ["Price", number(node.price)],
        ["Address", node.addr],
      ]),
      section(lostNodes()(node.name) ? "Lost with it" : "Runs", facts(hosted)),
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
