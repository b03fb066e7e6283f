// Panels describe what they show with h(), and patch() brings the page into line.
// Elements are kept between renders, so focus, scrolling and transitions last.
// A string only ever becomes a text node or an attribute's value, never markup.

const SVG = "http://www.w3.org/2000/svg";

/**
 * Describes an element. In props, `key` identifies it among its siblings, `class`
 * may be a list with false entries, `style` is an object and `on…` are handlers.
 */
export function h(tag, props, ...children) {
  return { tag, props: props ?? {}, children };
}

const described = new WeakMap();

/** Makes the children of parent match descriptions; false and null are skipped. */
export function patch(parent, ...descriptions) {
  const old = new Map([...parent.childNodes].map((node) => [described.get(node)?.key, node]));
  const nodes = [];
  descriptions.flat(Infinity).forEach((description, position) => {
    if (description == null || description === false) return;
    const { tag, props = {}, children } = description.tag ? description : { tag: "#text" };
    const key = props.key === undefined ? `${tag}@${position}` : `${tag}:${props.key}`;
    const node = old.get(key) ?? create(tag, parent);
    old.delete(key);
    if (tag === "#text") {
      if (node.data !== String(description)) node.data = description;
    } else {
      setProps(node, props, described.get(node)?.props ?? {});
      patch(node, children);
    }
    described.set(node, { key, props });
    nodes.push(node);
  });
  const kept = new Set(nodes);
  for (const node of [...parent.childNodes]) if (!kept.has(node)) node.remove();
  arrange(parent, nodes);
}

function create(tag, parent) {
  if (tag === "#text") return document.createTextNode("");
  return tag === "svg" || parent.namespaceURI === SVG ? document.createElementNS(SVG, tag) : document.createElement(tag);
}

function setProps(element, props, before) {
  for (const name of Object.keys({ ...before, ...props })) {
    const value = props[name];
    if (name === "key" || value === before[name]) continue;
    if (name.startsWith("on")) element[name] = value ?? null;
    else if (name === "style") setStyle(element.style, value ?? {}, before.style ?? {});
    else if (value == null) element.removeAttribute(name);
    else element.setAttribute(name, Array.isArray(value) ? value.filter(Boolean).join(" ") : value);
  }
}

function setStyle(style, rules, before) {
  for (const name of Object.keys({ ...before, ...rules })) {
    if (rules[name] !== before[name]) style.setProperty(name, rules[name] ?? "");
  }
}

function arrange(parent, nodes) {
  const focused = document.activeElement;
  let next = parent.firstChild;
  for (const node of nodes) {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
  // Moving an element drops its focus.
  if (document.activeElement !== focused && focused?.isConnected) focused.focus({ preventScroll: true });
}

export const byId = (id) => document.getElementById(id);
