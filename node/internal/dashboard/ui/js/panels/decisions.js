import { byId, h, patch } from "../dom.js";
import { clock, cost } from "../format.js";
import { colourOf, own } from "../model.js";
import { state } from "../state.js";
import { dot, empty, more, name, tag } from "../widgets.js";

const MAX_ROWS = 100;
const TONES = { place: "good", move: "warn", rollback: "bad", wait: "bad", supersede: "bad", lose: "bad", degrade: "bad", displace: "bad", recover: "good" };

export function renderDecisions() {
  const { decisions, error } = shown();
  if (!decisions) {
    patch(byId("decisions"), h("p", { class: "empty" }, error ?? "Loading…"));
    return;
  }
  if (decisions.length === 0) {
    patch(byId("decisions"), empty("No decisions yet", "Each placement and move appears here with its reason."));
    return;
  }
  patch(byId("decisions"), h("ol", null, decisions.slice(0, MAX_ROWS).map(entry)), more(decisions.length - MAX_ROWS));
}

function shown() {
  if (!byId("only-selected").checked || state.query === null) return { decisions: state.decisions };
  return state.queryHistory?.query === state.query ? state.queryHistory : {};
}

function entry(decision) {
  const { at, query, node, epoch, by, action, reason, moved, user } = decision;
  const facts = [user && `by ${user}`, costChange(decision), action === "move" && moved?.length > 0 && `moved ${moved.join(", ")}`].filter(Boolean);
  return h(
    "li",
    { class: "decision", key: `${at} ${node ?? query} ${epoch} ${action}` },
    h(
      "div",
      null,
      !!query && dot(colourOf(query)),
      name(query || node || "cluster"),
      tag(action, own(TONES, action) ?? "plain"),
      h("time", { class: "number", datetime: at, title: !query || user ? `Seen by ${by}` : `Decided by ${by}, at epoch ${epoch}` }, clock(at)),
    ),
    h("p", null, reason),
    facts.length > 0 && h("p", { class: "muted" }, facts.map((fact, i) => [i > 0 && " · ", fact])),
  );
}

function costChange({ cost_before: before, cost_after: after }) {
  if (!after) return null;
  if (!before || cost(before) === cost(after)) return `cost at the time ${cost(after)}`;
  return [`cost at the time ${cost(before)} → `, h("span", { class: ["change", after < before ? "good" : "warn"] }, cost(after))];
}
