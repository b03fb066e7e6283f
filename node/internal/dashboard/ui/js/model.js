// What the panels derive from the agent's answers.

import { state } from "./state.js";

/** Looks up a name that a user chose, which may be "constructor". */
export const own = (object, key) => (object && Object.hasOwn(object, key) ? object[key] : undefined);

export const placementOf = (query) => query?.plan?.queries?.[0];
export const operatorsOf = (query) => placementOf(query)?.operators ?? [];
export const streamsOf = (query) => placementOf(query)?.streams ?? [];
export const specOf = (query, name) => query?.spec?.operators?.find((operator) => operator.name === name);

/** Returns [node, share] pairs, largest first. */
export const ranked = (shares) => Object.entries(shares ?? {}).sort((a, b) => b[1] - a[1]);

/** Returns the shares that run now, which for an elastic operator are those of its query's period. */
export const sharesOf = (query, operator) => ranked(own(operator.shares_by_period, query.period) ?? operator.shares);

export const isEndpoint = (name) => state.endpoints.some((endpoint) => endpoint.name === name);

/** Returns a test for the nodes that run nothing: the dead and the forgotten. Work runs on while an agent restarts. */
export function lostNodes() {
  const running = state.nodes.filter((node) => node.state !== "dead" && state.demo?.get(node.name) !== false);
  const present = new Set([...running, ...state.endpoints].map(({ name }) => name));
  return (name) => state.nodes.length > 0 && !present.has(name);
}

/** Returns the {from, to, rate} that a stream carries now. */
export function flowsOf(query, stream, lost) {
  const rate = own(stream.rate_by_period, query.period) ?? stream.rate;
  return (own(stream.flows_by_period, query.period) ?? stream.flows ?? [])
    .filter(({ from, to }) => !lost(from) && !lost(to))
    .map(({ from, to, share }) => ({ from, to, rate: share * rate }));
}

/** Returns the cluster's cost from the same answer as each query's, so that they add up. */
export const totalCost = () => state.queries.reduce((sum, query) => sum + (query.plan?.cost ?? 0), 0);

const PALETTE_SIZE = 8;
const colours = new Map();

/** Gives a query a colour for as long as it exists, and one of its own while they last. */
export function colourOf(name) {
  return colours.has(name) ? `var(--query-${colours.get(name)})` : "var(--faint)";
}

export function assignColours() {
  const names = new Set(state.queries.map((query) => query.name));
  const uses = new Array(PALETTE_SIZE).fill(0);
  for (const [name, colour] of colours) {
    if (names.has(name)) uses[colour]++;
    else colours.delete(name);
  }
  for (const name of names) {
    if (colours.has(name)) continue;
    const colour = uses.indexOf(Math.min(...uses));
    colours.set(name, colour);
    uses[colour]++;
  }
}

/** Returns the peak demand for a resource, by node and then by query. A shared operator counts once. */
export function demandByNode(resource) {
  const counted = new Set(state.queries.flatMap((q) => operatorsOf(q).filter((o) => !o.reuses).map((o) => `${q.name}/${o.name}`)));
  const nodes = new Map();
  for (const query of state.queries) {
    for (const operator of operatorsOf(query)) {
      const demand = own(operator.demand?.[""], resource);
      if (!demand || counted.has(operator.reuses)) continue;
      if (operator.reuses) counted.add(operator.reuses);
      for (const [node, share] of ranked(operator.shares)) {
        const queries = nodes.get(node) ?? new Map();
        nodes.set(node, queries.set(query.name, (queries.get(query.name) ?? 0) + share * demand));
      }
    }
  }
  return nodes;
}

/** Returns the bytes per second that a query sends between each pair of nodes. */
export function circuitsOf(query, lost) {
  // What feeds a reused operator is carried by the query that provides it.
  const reused = new Set(operatorsOf(query).filter((operator) => operator.reuses).map((operator) => operator.name));
  const circuits = new Map();
  for (const stream of streamsOf(query)) {
    for (const { from, to, rate } of flowsOf(query, stream, lost)) {
      if (from === to || reused.has(stream.to)) continue;
      const key = JSON.stringify([query.name, from, to]);
      circuits.set(key, { key, query: query.name, from, to, rate: (circuits.get(key)?.rate ?? 0) + rate });
    }
  }
  return [...circuits.values()];
}

// These follow query.Weighting.
const CURVES = {
  squared: (load) => load * load,
  linear: (load) => load,
  exponential: (load) => Math.expm1(4 * load) / Math.expm1(4),
};

/** Returns the ms that a node's load adds in a query's cost space, and that as a part of one full dimension. */
export function penaltyOf(node, query) {
  const space = own(state.status?.spaces, query?.spec?.space || "default");
  const weights = Object.entries(space?.load ?? {});
  let ms = 0;
  for (const [resource, weight] of weights) {
    const curve = own(CURVES, own(space.weighting, resource)) ?? CURVES.squared;
    ms += weight * curve(own(node.load, resource) ?? 0);
  }
  return { ms, part: ms && Math.min(1, ms / Math.max(...weights.map(([, weight]) => weight))) };
}

/** Returns the word and the tone for a node that needs attention, or null. */
export function troubleOf(node) {
  if (node.state !== "alive") return [node.state, node.state === "dead" ? "bad" : "warn"];
  if (state.demo?.get(node.name) === false) return ["killed", "bad"];
  if (node.overloaded) return ["overloaded", "bad"];
  if (node.engine === "silent") return ["engine silent", "bad"];
  if (node.engine === "missing" && !node.coordinators) return ["no engine", "warn"];
  if (node.draining) return ["draining", "warn"];
  return node.load_stale ? ["stale load", "warn"] : null;
}

export const isUp = (node) => node.state === "alive" && state.demo?.get(node.name) !== false;

/** Returns the word and the tone for a query's state. */
export function standingOf(query) {
  if (query.state !== "placed") return [query.state, query.state === "degraded" ? "bad" : "warn"];
  if (query.phase && query.phase !== "run") return ["moving", "warn"];
  if (query.reasons?.length > 0) return [isOnDrainingNode(query) ? "stuck" : "warning", "warn"];
  return query.paused ? ["paused", "plain"] : ["placed", "good"];
}

const isOnDrainingNode = (query) =>
  state.nodes.some((node) => node.draining && operatorsOf(query).some((op) => own(op.shares, node.name) && !specOf(query, op.name)?.node));
