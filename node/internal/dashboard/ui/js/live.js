// Keeps the state in step with the agent. A browser has six connections to a host
// for all its tabs, so a tab holds two blocking reads, and none while it is hidden.

import { request } from "./api.js";
import { byId } from "./dom.js";
import { followLink, linked, selectedQuery, state, subscribe, update } from "./state.js";

// Coordinates and costs drift without raising an index, so the reads are kept short.
const NODES_WAIT_S = 2;
const QUERIES_WAIT_S = 5;
// A busy cluster would otherwise be read in a tight loop.
const PAUSE_MS = 400;
// An agent that hangs keeps its connections open, so only the lack of answers shows it.
const SILENCE_MS = 1000 * NODES_WAIT_S + 3000;
const RETRY_MS = 2000;
// An explanation makes the agent measure and solve, so it is renewed sparingly.
const EXPLAIN_MS = 15_000;

const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

export function goLive() {
  let watching;
  const restart = () => {
    watching?.abort();
    clearTimeout(silence);
    if (document.hidden) return;
    expectAnswer();
    watching = new AbortController();
    watch("v1/nodes", NODES_WAIT_S, watching.signal, takeNodes);
    watch("v1/queries", QUERIES_WAIT_S, watching.signal, takeQueries);
  };
  document.addEventListener("visibilitychange", restart);
  restart();
  subscribe(explainIfStale);
  subscribe(readHistoryIfStale);
}

let silence;

function expectAnswer() {
  clearTimeout(silence);
  silence = setTimeout(() => (byId("login").open ? expectAnswer() : update({ silent: true })), SILENCE_MS);
}

// The last failure of each list that has been tried, or null.
const failures = new Map();

async function watch(path, waitS, signal, take) {
  let index = null;
  while (!signal.aborted) {
    try {
      const list = await request(index === null ? path : `${path}?index=${index}&wait=${waitS}s`, { signal, waitS });
      expectAnswer();
      await take(list, signal);
      index = list.index;
      failures.set(path, null);
      expectAnswer();
      update({ silent: false });
    } catch (error) {
      if (signal.aborted) return;
      index = null;
      failures.set(path, error.status ? `The agent answered: ${error.message}` : "The agent cannot be reached");
    }
    const error = [...failures.values()].find(Boolean) ?? null;
    update({ error, loaded: state.loaded || (failures.size === 2 && !error) });
    await sleep(index === null ? RETRY_MS : PAUSE_MS);
  }
}

async function takeNodes({ nodes }, signal) {
  const status = await request("v1/status", { signal });
  // An agent that is catching up may refuse these, and its nodes show what it waits for.
  const read = (path) => request(path, { signal }).catch((error) => (status.catching_up ? {} : Promise.reject(error)));
  const [{ decisions, costs }, { endpoints }] = await Promise.all([read("v1/history"), read("v1/endpoints")]);
  if (!state.status || state.demo) await readDemo();
  update({ nodes: nodes ?? [], status, decisions: decisions ?? [], costs: costs ?? [], endpoints: endpoints ?? [] });
}

function takeQueries({ queries }) {
  update({ queries: queries ?? [] });
  if (!selectedQuery() && linked().query === null) followLink();
}

let historyAsked = {};

/** Reads the selected query's own history, as often as that of the cluster. */
async function readHistoryIfStale() {
  const { query, decisions } = state;
  if (!byId("only-selected").checked || query === null) return;
  if (historyAsked.pending || (historyAsked.query === query && historyAsked.decisions === decisions)) return;
  historyAsked = { query, decisions, pending: true };
  const answer = await request(`v1/history?${new URLSearchParams({ query })}`).catch((error) => ({ error: error.message }));
  historyAsked.pending = false;
  update({ queryHistory: { ...answer, query } });
}

async function readDemo() {
  // Only a demo has this route, so its absence is no fault.
  const demo = await request("demo").catch(() => null);
  if (demo?.nodes) update({ demo: new Map(demo.nodes.map((node) => [node.name, node.running])) });
}

/** Loads, kills or revives a node of the demo. */
export async function act(node, action, body) {
  try {
    await request(`demo/nodes/${encodeURIComponent(node)}/${action}`, { method: "POST", body });
    update({ demoError: null });
  } catch (error) {
    update({ demoError: error.message });
  }
  await readDemo();
}

let asked = { about: null, at: 0, pending: false };

async function explainIfStale() {
  const query = selectedQuery();
  if (!query?.plan || asked.pending) return;
  const about = `${query.epoch} ${query.name}`;
  if (about === asked.about && Date.now() - asked.at < EXPLAIN_MS) return;
  asked.pending = true;
  const explanation = await request(`v1/queries/${encodeURIComponent(query.name)}/explain`).catch((error) => ({
    error: error.message,
  }));
  asked = { about, at: Date.now(), pending: false };
  update({ explanation: { ...explanation, query: query.name } });
}

/** Asks why the selected operator is not on a node. */
export async function askWhyNot(node) {
  const { query, operator } = state;
  const question = { query, operator, node };
  update({ whyNot: question });
  if (!node) return;
  const path = `v1/queries/${encodeURIComponent(query)}/explain?${new URLSearchParams({ operator, node })}`;
  const answer = await request(path).catch((error) => ({ error: error.message }));
  if (state.whyNot === question) update({ whyNot: { ...question, answer } });
}
