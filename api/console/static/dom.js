// Views describe the page with `h`, and `redraw` brings the document into line with that, which keeps focus and
// scrolling as they are. A string only ever becomes a text node or an attribute's value: nothing here parses markup.

const SVG = "http://www.w3.org/2000/svg";
const SVG_TAGS = new Set(["svg", "path"]);
const OURS = Symbol("made by h"); // no JSON from the server can pass for an element

// h("a.button.primary", {href}, "text", ...). A child that is null or false is left out, and arrays are flattened.
// Special properties: `key` (identity among siblings), `style` (an object), `value`, `checked`, `mounted(element)` and `on*`.
export function h(selector, props, ...children) {
  const [tag, ...classes] = selector.split(".");
  const className = [...classes, props?.class].filter(Boolean).join(" ");
  return {
    [OURS]: true,
    tag: tag || "div",
    props: { ...props, class: className || null },
    children: flatten(children),
  };
}

function flatten(children) {
  return children
    .flat(Infinity)
    .map((child, place) => (child?.[OURS] ? Object.assign(child, { place }) : child))
    .filter((child) => child != null && child !== false && child !== "")
    .map((child) => (child[OURS] ? child : { text: String(child) }));
}

const identity = (node, index) => (node.tag ? `${node.tag} ${node.props.key ?? `#${node.place}`}` : `#${index}`);

function patchChildren(parent, before, after, mounted) {
  const old = new Map(before.map((node, index) => [identity(node, index), node]));
  const kept = after.map((node, index) => {
    const key = identity(node, index);
    const match = old.get(key);
    old.delete(key);
    return match;
  });
  for (const gone of old.values()) gone.element.remove();
  let next = parent.firstChild;
  after.forEach((node, index) => {
    patch(kept[index], node, mounted);
    if (node.element === next) next = next.nextSibling;
    else parent.insertBefore(node.element, next);
  });
}

function patch(old, node, mounted) {
  if (old === node) return; // a view that kept its description
  if (!node.tag) {
    node.element = old?.element ?? document.createTextNode(node.text);
    if (old && old.text !== node.text) node.element.data = node.text;
    return;
  }
  const { tag, props } = node;
  const element =
    old?.element ?? (SVG_TAGS.has(tag) ? document.createElementNS(SVG, tag) : document.createElement(tag));
  node.element = element;
  patchChildren(element, old?.children ?? [], node.children, mounted);
  for (const name in { ...old?.props, ...props }) {
    if (props[name] !== old?.props[name]) setProperty(element, name, props[name], old?.props[name]);
  }
  if (!old && props.mounted) mounted.push(node);
}

function setProperty(element, name, value, before) {
  if (name === "key" || name === "mounted") return;
  if (name === "style") {
    for (const key in { ...before, ...value }) {
      if (value?.[key] !== before?.[key]) element.style.setProperty(key, value?.[key] ?? "");
    }
  } else if (name.startsWith("on")) {
    element[name] = value && ((event) => (value(event), redrawSoon()));
  } else if (name === "value") {
    element.value = value ?? "";
  } else if (name === "checked") {
    element.checked = value;
  } else if (name.startsWith("aria-") ? value == null : value == null || value === false) {
    element.removeAttribute(name);
  } else {
    element.setAttribute(name, value === true && !name.startsWith("aria-") ? "" : value);
  }
}

let root, describe, frame;
let shown = [];

export function mount(element, view) {
  [root, describe] = [element, view];
  addEventListener("resize", redrawSoon);
  redraw();
}

export function redraw() {
  cancelAnimationFrame(frame);
  frame = null;
  const [before, mounted] = [shown, []];
  shown = flatten([describe()]);
  patchChildren(root, before, shown, mounted);
  for (const node of mounted) node.props.mounted(node.element);
}

export function redrawSoon() {
  frame ??= requestAnimationFrame(redraw);
}
