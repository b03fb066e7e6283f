// All that the page knows. Panels read it, and change it only through update().

export const state = {
  loaded: false,
  error: null, // why the agent cannot be read
  silent: false, // whether its answers are overdue
  status: null,
  nodes: [],
  queries: [],
  endpoints: [],
  decisions: [],
  queryHistory: null, // the decisions on one query, which may be too old for the list above
  costs: [],
  explanation: null, // of some query; see explained()
  whyNot: null, // the answer for a query, an operator and a node that the visitor chose
  demo: null, // in a demo, whether each node runs, by name
  demoError: null,

  ...linked(),
};

const listeners = [];
let scheduled = false;

/** Calls listener after updates, at most once a frame. */
export function subscribe(listener) {
  listeners.push(listener);
}

export function update(changes) {
  Object.assign(state, changes);
  if (scheduled) return;
  scheduled = true;
  requestAnimationFrame(() => {
    scheduled = false;
    for (const listener of listeners) {
      // An answer that trips one panel should not freeze the others.
      try {
        listener();
      } catch (error) {
        reportError(error);
      }
    }
  });
}

export const selectedQuery = () => state.queries.find((query) => query.name === state.query);
export const selectedNode = () => state.nodes.find((node) => node.name === state.node);

/** Returns the selected query's explanation, or null until it has arrived. */
export const explained = () => (selectedQuery()?.plan && state.explanation?.query === state.query ? state.explanation : null);

// The selection lives in the address, so that links, Back and Forward all work.

export function linked() {
  const link = new URLSearchParams(location.hash.slice(1));
  return { query: link.get("query") || null, operator: link.get("operator"), node: link.get("node") };
}

/** Selects what the address names or, if that is no query, the first. */
export function followLink() {
  const link = linked();
  update({ ...link, query: link.query ?? state.queries[0]?.name ?? null, demoError: null });
}

export function select(changes) {
  const { query, operator, node } = { ...state, ...changes };
  if (query === state.query && operator === state.operator && node === state.node) return;
  const link = Object.entries({ query, operator, node }).filter(([, name]) => name !== null);
  history.pushState(null, "", `#${new URLSearchParams(link)}`);
  followLink();
}

/** Selects something and, on a narrow screen, scrolls to its details. */
function open(changes) {
  select(changes);
  requestAnimationFrame(() => document.getElementById("details").scrollIntoView({ block: "nearest" }));
}

export const selectQuery = (query) => open({ query, operator: null, node: null });
export const toggleOperator = (name) => open({ operator: name === state.operator && !state.node ? null : name, node: null });
export const toggleNode = (name) => open({ node: name === state.node ? null : name });
