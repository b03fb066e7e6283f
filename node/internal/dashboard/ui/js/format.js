const digits = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const costDigits = new Intl.NumberFormat("en", { maximumSignificantDigits: 5 });
const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const time = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });
const day = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric" });
const week = new Intl.DateTimeFormat(undefined, { weekday: "short", hour: "2-digit", minute: "2-digit", hourCycle: "h23" });

const DAY_MS = 24 * 3600 * 1000;

export const number = (x) => (Math.abs(x) >= 100 ? whole.format(x) : digits.format(Math.round(x * 1000) / 1000 + 0));
/** Rounds a cost as the command line does. */
export const cost = (x) => (Math.abs(x) >= 1e5 ? whole : costDigits).format(x);
export const signed = (x) => `${x < 0 ? "−" : "+"}${number(Math.abs(x))}`;
export const weekTime = (at) => week.format(new Date(at));
export const ms = (x) => `${number(Math.round(x * 10) / 10)} ms`;
export const percent = (part) => (part > 0 && part < 0.005 ? "<1%" : `${Math.round(part * 100)}%`);
export const rate = (perSecond) => scaled(perSecond, 1000, ["B/s", "kB/s", "MB/s", "GB/s", "TB/s"]);
export const bytes = (x) => scaled(x, 1024, ["B", "KiB", "MiB", "GiB", "TiB"]);
export const amount = (resource, x) => (resource === "memory" ? bytes(x) : isPort(resource) ? rate(x) : number(x));
export const isPort = (resource) => resource === "net_in" || resource === "net_out";

function scaled(x, base, units) {
  return x >= base && units.length > 1 ? scaled(x / base, base, units.slice(1)) : `${number(x)} ${units[0]}`;
}

/** Gives the time of day, with the date where it is over a day ago. */
export function clock(at) {
  const date = new Date(at);
  return Date.now() - date > DAY_MS ? `${day.format(date)} ${time.format(date)}` : time.format(date);
}

/** Shortens a name in the middle, since hosts' names often differ only at the end. */
export function clip(text, length) {
  const characters = [...text];
  if (characters.length <= length) return text;
  const tail = Math.floor(0.6 * length);
  return `${characters.slice(0, length - tail - 1).join("")}…${characters.slice(-tail).join("")}`;
}

const ruler = document.createElement("canvas").getContext("2d");

/** Returns the pixels that a text takes in the page's typeface, at a style such as "600 12px". */
export function widthOf(text, style) {
  ruler.font = `${style} Inter, system-ui, sans-serif`;
  return ruler.measureText(text).width;
}

/** Clips a name until it fits a width in pixels. */
export function fit(text, width, style) {
  const NARROWEST_CHARACTER = 3;
  let length = Math.min([...text].length, Math.floor(width / NARROWEST_CHARACTER));
  while (length > 3 && widthOf(clip(text, length), style) > width) length--;
  return clip(text, length);
}

/** Returns the least of 1, 2, 5, 10, 20… that reaches x. */
export function roundUp(x) {
  const power = 10 ** Math.floor(Math.log10(x));
  return power * [1, 2, 5, 10].find((factor) => power * factor >= x);
}
