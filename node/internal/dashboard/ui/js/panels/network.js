// The limits on bandwidth, fullest first, and the endpoints. A cluster with neither has no such panel.

import { byId, h, patch } from "../dom.js";
import { state } from "../state.js";
import { linkRow, more, name, tag } from "../widgets.js";

const MAX_LINKS = 100;

export function renderNetwork() {
  const links = state.status?.links ?? [];
  const lost = state.endpoints.filter((endpoint) => endpoint.unreachable_from);
  byId("network").parentElement.hidden = links.length + state.endpoints.length === 0;
  patch(
    byId("network"),
    h("ul", null, lost.map(endpointRow), links.slice(0, MAX_LINKS).map(linkRow), state.endpoints.filter((e) => !lost.includes(e)).map(endpointRow)),
    more(links.length - MAX_LINKS, " that are no fuller"),
  );
}

function endpointRow({ name: endpoint, address, site, queries, unreachable_from: cut }) {
  const facts = [`${address}, in site ${site}`, queries && `used by ${queries.join(", ")}`, cut && `unreachable from ${cut.join(", ")}`];
  return h(
    "li",
    { key: `endpoint ${endpoint}`, class: "link endpoint", title: facts.filter(Boolean).join("; ") },
    name(endpoint),
    h("span", { class: "muted" }, "endpoint"),
    cut ? tag(`unreachable from ${cut.length}`, "bad") : name(`in ${site}`),
  );
}
