import { byId, h, patch } from "../dom.js";
import { cost, weekTime } from "../format.js";
import { standingOf, totalCost } from "../model.js";
import { state } from "../state.js";
import { name, tag } from "../widgets.js";

export function renderHeader() {
  const { status, loaded } = state;
  const error = state.error ?? (state.silent ? "The agent is not answering" : null);
  document.title = status?.cluster && status.cluster !== "settle" ? `${status.cluster} · settle` : "settle";
  document.body.classList.toggle("stale", error !== null);

  const [tone, word] = connection();
  patch(byId("connection"), h("i", { class: ["dot", tone] }), name(word));
  patch(byId("summary"), loaded && summary());
  patch(
    byId("alerts"),
    error && h("p", { id: "stale", class: "alert bad" }, `${error}. Trying again${loaded ? "; what you see may be out of date" : ""}.`),
    status?.paused === true && h("p", { class: "alert plain" }, "Optional moves are paused for the whole cluster."),
    status?.warnings?.map((warning) => h("p", { class: "alert warn" }, warning)),
  );
}

function connection() {
  const { status, error, loaded } = state;
  if (status?.catching_up) return ["warn", `${status.node} is catching up`];
  if (error) return ["bad", "reconnecting"];
  if (state.silent) return ["bad", "no answer"];
  return loaded ? ["good", `live from ${status.node}`] : ["plain", "connecting"];
}

function summary() {
  const { nodes, queries, status } = state;
  const figure = (label, ...value) => h("div", null, h("dt", null, label), h("dd", { class: "number" }, value));
  const count = (list, word, tone, test = (item) => item.state === word) => {
    const n = list.filter(test).length;
    return n > 0 && tag(`${n} ${word}`, tone);
  };
  return [
    figure(
      "Nodes",
      nodes.length,
      count(nodes, "dead", "bad"),
      count(nodes, "restarting", "warn"),
      count(nodes, "overloaded", "bad", (node) => node.overloaded && node.state === "alive"),
    ),
    figure(
      "Queries",
      queries.length,
      count(queries, "degraded", "bad"),
      count(queries, "pending", "warn"),
      ["stuck", "warning"].map((word) => count(queries, word, "warn", (query) => standingOf(query)[0] === word)),
    ),
    figure("Cost", cost(totalCost())),
    status.egress > 0 && figure("Egress an hour", cost(status.egress)),
    !!status.period && figure("Period", status.period, status.period_until && tag(`until ${weekTime(status.period_until)}`, "plain")),
    figure("Solver", status.solver),
  ];
}
