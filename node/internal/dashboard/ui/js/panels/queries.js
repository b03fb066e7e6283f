import { byId, h, patch } from "../dom.js";
import { cost } from "../format.js";
import { colourOf, standingOf } from "../model.js";
import { selectQuery, state } from "../state.js";
import { dot, empty, listbox, more, name, options, tag } from "../widgets.js";

const MAX_ROWS = 200;

const urgency = (query) => (query.state !== "placed" ? 2 : query.reasons?.length > 0 ? 1 : 0);

export function renderQueries() {
  const filter = byId("query-filter").value.trim().toLowerCase();
  const matches = state.queries
    .filter((query) => [query.name, standingOf(query)[0], query.team].join(" ").toLowerCase().includes(filter))
    .sort((a, b) => urgency(b) - urgency(a));
  if (matches.length === 0) {
    const advice = ["Add one with ", h("code", null, "settle submit FILE")];
    patch(byId("queries"), state.queries.length ? empty("No query matches") : empty("No queries yet", advice));
    return;
  }
  const shown = matches.slice(0, MAX_ROWS);
  const option = options(shown.map((query) => query.name), state.query, selectQuery);
  patch(
    byId("queries"),
    h("ul", { class: "rows", ...listbox("Queries") }, shown.map((query) => row(query, option(query.name)))),
    more(matches.length - shown.length, "; filter to find them"),
  );
}

function row(query, props) {
  const [word, tone] = standingOf(query);
  return h(
    "li",
    { class: "row", style: { "--colour": colourOf(query.name) }, ...props },
    dot(),
    name(query.name),
    !!query.spec?.priority && tag(`priority ${query.spec.priority}`, "plain"),
    word !== "placed" && tag(word, tone),
    h("span", { class: "number muted", title: "Cost" }, query.plan ? cost(query.plan.cost) : "–"),
  );
}
