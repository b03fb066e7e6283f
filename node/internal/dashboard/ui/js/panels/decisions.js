import { byId, h, patch } from "../dom.js";
import { clock, number } from "../format.js";
import { colourOf, own } from "../model.js";
import { state } from "../state.js";
import { dot, empty, more, name, tag } from "../widgets.js";

const MAX_ROWS = 100;
const TONES = { place: "good", move: "warn", rollback: "bad", wait: "bad", supersede: "bad", lose: "bad", degrade: "bad", recover: "good" };

export function renderDecisions() {
  const decisions = state.decisions.filter((d) => !byId("only-selected").checked || d.query === state.query);
  if (decisions.length === 0) {
    patch(byId("decisions"), empty("No decisions yet", "Each placement and move appears here with its reason."));
    return;
  }
  patch(byId("decisions"), h("ol", null, decisions.slice(0, MAX_ROWS).map(entry)), more(decisions.length - MAX_ROWS));
}

function entry(decision) {
  const { at, query, node, epoch, by, action, reason, moved } = decision;
  const facts = [costChange(decision), action === "move" && moved?.length > 0 && `moved ${moved.join(", ")}`].filter(Boolean);
  return h(
    "li",
    { class: "decision", key: `${at} ${node ?? query} ${epoch} ${action}` },
    h(
      "div",
      null,
      !node && dot(colourOf(query)),
      name(node ?? query),
      tag(action, own(TONES, action) ?? "plain"),
      h("time", { class: "number", datetime: at, title: node ? `Seen by ${by}` : `Decided by ${by}, at epoch ${epoch}` }, clock(at)),
    ),
    h("p", null, reason),
    facts.length > 0 && h("p", { class: "muted" }, facts.map((fact, i) => [i > 0 && " · ", fact])),
  );
}

function costChange({ cost_before: before, cost_after: after }) {
  if (!after) return null;
  if (!before || number(before) === number(after)) return `cost ${number(after)}`;
  return [`cost ${number(before)} → `, h("span", { class: ["change", after < before ? "good" : "warn"] }, number(after))];
}
