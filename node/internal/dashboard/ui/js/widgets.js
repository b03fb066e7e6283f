// Small pieces that several panels share.

import { h } from "./dom.js";
import { state } from "./state.js";

export const name = (text, tag = "span") => h(tag, { class: "name", title: text }, text);
export const dot = (colour) => h("i", { class: "dot", style: { "--colour": colour } });
export const tag = (text, tone) => h("span", { class: ["tag", tone] }, text);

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
