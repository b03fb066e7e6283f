// All that the page knows. Panels read it, and change it only through update().

export const state = {
  loaded: false,
  error: null, // why the agent cannot be read
  status: null,
  nodes: [],
  queries: [],
  decisions: [],
  costs: [],
  explanation: null, // of some query; see explained()
  demo: null, // in a demo, whether each node runs, by name
  demoError: null,

  query: new URLSearchParams(location.hash.slice(1)).get("query"),
  operator: null,
  node: null,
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
export const explained = () => (state.explanation?.query === state.query ? state.explanation : null);

export function selectQuery(query) {
  history.replaceState(null, "", `#${new URLSearchParams({ query })}`);
  update({ query, operator: null, node: null });
}

export const toggleOperator = (name) => update({ operator: name === state.operator ? null : name, node: null });
export const toggleNode = (name) => update({ node: name === state.node ? null : name, demoError: null });
