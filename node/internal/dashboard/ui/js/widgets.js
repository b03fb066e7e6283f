// Small pieces that several panels share.

import { h } from "./dom.js";
import { percent, rate } from "./format.js";
import { state } from "./state.js";

const TAIL = 7;

/** Shows a name, which gives way in the middle where it lacks room, since names often differ only at the end. */
export function name(text, tag = "span") {
  const characters = [...text];
  const parts = [characters.slice(0, -TAIL), characters.slice(-TAIL)].map((part) => h("span", null, part.join("")));
  return h(tag, { class: "name", title: text }, parts);
}

export const dot = (colour) => h("i", { class: "dot", style: { "--colour": colour } });
export const tag = (text, tone) => h("span", { class: ["tag", tone] }, text);

/** Shows how full a limit on bandwidth is. */
export function linkRow({ kind, from, to, rate: used, capacity, utilisation }) {
  const place = [from, to].filter(Boolean).join(" → ");
  const full = capacity > 0 ? utilisation : 1;
  const tone = used > capacity * (1 + 1e-6) ? "bad" : full > 0.9 ? "warn" : "good";
  return h(
    "li",
    { key: `${kind} ${place}`, class: ["link", tone], title: `${place}, ${kind}: ${rate(used)} of ${rate(capacity)}` },
    name(place),
    h("span", { class: "muted" }, kind === "bandwidth" ? "link" : kind),
    h("span", { class: "bar" }, h("i", { style: { width: `${100 * full}%` } })),
    h("span", { class: "number" }, percent(full)),
  );
}

/** Fills a panel that has nothing to show, which it cannot claim before the agent has answered. */
export function empty(headline, ...advice) {
  if (!state.loaded) return h("p", { class: "empty" }, state.error ? "No data" : "Loading…");
  return h("div", { class: "empty" }, h("strong", null, headline), h("p", null, advice));
}

/** Says how many of a list were left out. */
export const more = (count, advice = "") => count > 0 && h("p", { class: "more" }, `and ${count} more${advice}`);

/** The props of a list that takes one tab stop, and within which the arrow keys move. */
export const listbox = (label) => ({ role: "listbox", "aria-label": label, onkeydown: moveFocus });

/** Returns a function that gives the props of each of a listbox's keys. */
export function options(keys, selected, choose) {
  const stop = keys.includes(selected) ? selected : keys[0];
  return (key) => ({
    key,
    role: "option",
    "aria-selected": key === selected,
    "data-name": key,
    tabindex: key === stop ? 0 : -1,
    onclick: () => choose(key),
  });
}

function moveFocus(event) {
  const all = [...event.currentTarget.querySelectorAll("[role=option]")];
  const at = all.indexOf(event.target);
  const to = { ArrowDown: at + 1, ArrowRight: at + 1, ArrowUp: at - 1, ArrowLeft: at - 1, Home: 0, End: all.length - 1 };
  if (event.key === "Enter" || event.key === " ") event.target.onclick?.();
  else if (event.key in to) all[to[event.key]]?.focus();
  else return;
  event.preventDefault();
}
