// The dependency graph: choosing, finding, and moving about in it.

import { h, redraw, redrawSoon } from "../dom.js";
import { count, number, tone } from "../format.js";
import { NODE, layOut, neighbour } from "../layout.js";
import { refresh } from "../polling.js";
import { choose, chosen, go, resourceHref, route, stackHref } from "../router.js";
import { empty, icon, matches, search } from "../widgets.js";
import { isCrowded, scene } from "./graph-scene.js";
import { resourcePanel } from "./resource.js";

const ZOOM = { least: 0.4, fitted: 0.7, most: 1.5, step: 1.25 };
const TONES = { bad: "failed", busy: "in progress", warn: "rolled back", idle: "idle", good: "complete" };

let arrivingByKey = false;

function goByKey(href) {
  arrivingByKey = true;
  go(href);
}

export function graphTab(stack) {
  let resources, counts, layout, shape, viewport, cursor, panel, drag, missing;
  let [zoom, text] = [1, chosen("filter")];

  async function load() {
    const found = (await stack.api.get("/graph")).resources;
    resources = new Map(found.map((one) => [one.name, one]));
    counts = {};
    for (const { status } of found) counts[tone(status)] = (counts[tone(status)] ?? 0) + 1;
    const newShape = JSON.stringify(found.map((one) => [one.name, one.requires]));
    if (newShape !== shape) [layout, shape] = [layOut(found), newShape];
    if (!resources.has(cursor)) cursor = layout.nodes[0]?.name;

    const at = route();
    if (at.stack?.id !== stack.id || at.tab !== "graph") return undefined; // the user has moved on
    const [name, ...inside] = at.query.get("resource")?.split("/") ?? [];
    const nested = resources.get(name)?.nested;
    if (nested && inside.length) return location.replace(resourceHref(nested, inside.join("/")));
    missing = name && (!resources.has(name) || inside.length) ? chosen("resource") : null;
    if (panel?.name !== name || !resources.has(name)) {
      panel = resources.has(name) ? resourcePanel(stack, name) : null;
      if (panel) cursor = name;
      if (panel && viewport) reveal();
    }
    return panel?.load();
  }

  function select(name) {
    choose("resource", name);
    missing = null;
    if (panel?.name === name) return;
    panel = name == null ? null : resourcePanel(stack, name);
    panel?.load().then(redrawSoon, refresh); // which loads it again, and reports a failure
    cursor = name ?? cursor;
    reveal();
  }

  function reveal() {
    redraw(); // the panel may have taken some of the room
    const { x, y } = layout.byName.get(cursor);
    const centred = (start, size, scrolled, room) =>
      start * zoom < scrolled || (start + size) * zoom > scrolled + room
        ? (start + size / 2) * zoom - room / 2
        : scrolled;
    viewport.scrollTo(
      centred(x - 16, NODE.width + 32, viewport.scrollLeft, viewport.clientWidth),
      centred(y - 16, NODE.height + 32, viewport.scrollTop, viewport.clientHeight),
    );
    redraw();
  }

  function focusOn(name) {
    cursor = name;
    if (panel) select(name);
    reveal();
    viewport.querySelector('[tabindex="0"]').focus({ preventScroll: true });
  }

  function zoomTo(wanted) {
    const factor = Math.min(ZOOM.most, Math.max(ZOOM.least, wanted)) / zoom;
    const { scrollLeft, scrollTop, clientWidth, clientHeight } = viewport;
    zoom *= factor;
    redraw();
    const kept = (scrolled, room) => (scrolled ? (scrolled + room / 2) * factor - room / 2 : 0);
    viewport.scrollTo(kept(scrollLeft, clientWidth), kept(scrollTop, clientHeight));
  }

  const fitting = () =>
    Math.min(1, (viewport.clientWidth - 2) / layout.width, (viewport.clientHeight - 2) / layout.height);

  function mounted(element) {
    viewport = element;
    zoomTo(fitting() >= ZOOM.fitted ? fitting() : 0.85);
    if (arrivingByKey) focusOn(cursor);
    else reveal();
    arrivingByKey = false;
  }

  function onkeydown(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const [next, { nested }] = [neighbour(layout, layout.byName.get(cursor), event.key), resources.get(cursor)];
    const parent = stack.pulse.trail.at(-2);
    if (next) focusOn(next.name);
    else if (event.key === "o" && nested) goByKey(stackHref(nested));
    else if (event.key === "u" && parent) goByKey(resourceHref(parent, stack.pulse.trail.at(-1).resource));
    else if (event.key === "+" || event.key === "=") zoomTo(zoom * ZOOM.step);
    else if (event.key === "-") zoomTo(zoom / ZOOM.step);
    else return;
    event.preventDefault();
  }

  const panning = {
    onpointerdown(event) {
      if (event.pointerType !== "mouse" || event.target.closest(".node")) return;
      if (event.target === viewport && (event.offsetX > viewport.clientWidth || event.offsetY > viewport.clientHeight))
        return;
      drag = { x: event.clientX + viewport.scrollLeft, y: event.clientY + viewport.scrollTop };
      viewport.setPointerCapture(event.pointerId);
    },
    onpointermove: (event) => drag && viewport.scrollTo(drag.x - event.clientX, drag.y - event.clientY),
    onlostpointercapture: () => (drag = null),
  };

  const isFound = ({ name }) => matches(text, resources.get(name).status, name, resources.get(name).type);

  function nextWhere(wanted) {
    const at = layout.nodes.indexOf(layout.byName.get(cursor));
    const node = layout.nodes.find((one, index) => index > at && wanted(one)) ?? layout.nodes.find(wanted);
    if (node) select(node.name);
  }

  function toolbar() {
    const chip = ([kind, words]) =>
      counts[kind] &&
      h(
        "button.quiet.chip",
        {
          key: kind,
          class: kind,
          title: "Go to the next",
          onclick: () => nextWhere(({ name }) => tone(resources.get(name).status) === kind),
        },
        `${number(counts[kind])} ${words}`,
      );
    return h(
      ".toolbar",
      null,
      search("Find a resource", text, (typed) => choose("filter", (text = typed)), {
        onkeydown: (event) => event.key === "Enter" && nextWhere(isFound),
      }),
      h(
        "span.muted",
        null,
        text ? count(layout.nodes.filter(isFound).length, "match", "matches") : count(resources.size, "resource"),
      ),
      h(".row.tight.wraps.tally", null, Object.entries(TONES).map(chip)),
      isCrowded(layout) && h("small.muted", null, "Choose a resource to see its long edges"),
      h(
        ".row.tight",
        null,
        h("button.quiet", { "aria-label": "Zoom out", onclick: () => zoomTo(zoom / ZOOM.step) }, icon("idle")),
        h("button.quiet", { "aria-label": "Zoom in", onclick: () => zoomTo(zoom * ZOOM.step) }, icon("plus")),
        h("button.quiet", { onclick: () => zoomTo(fitting()) }, "Fit"),
      ),
    );
  }

  const notFound = () =>
    missing &&
    h(
      "p.callout.warn.not-found",
      { role: "alert" },
      `This stack has no resource ${missing} now. `,
      h("a", { href: stackHref(stack, "events", { filter: missing }) }, "Look for it in the events"),
      ".",
    );

  function view() {
    if (!resources.size) return [notFound(), empty("No resources", "This stack holds nothing now.")];
    const close = () => (select(null), focusOn(cursor));
    const node = layout.byName.get(panel?.name);
    const graph = {
      resources,
      layout,
      viewport,
      zoom,
      cursor,
      chosen: node,
      select,
      isDim: (one) => text && !isFound(one),
    };
    return h(
      ".split",
      { key: "graph", onkeydown: (event) => event.key === "Escape" && panel && close() },
      h(
        ".stage",
        null,
        toolbar(),
        notFound(),
        h(
          ".viewport",
          {
            role: "group",
            "aria-label": "Resources. Arrow keys move.",
            mounted,
            onkeydown,
            onscroll: redrawSoon,
            ...panning,
          },
          h(
            ".extent",
            { style: { width: `${layout.width * zoom}px`, height: `${layout.height * zoom}px` } },
            h(".scene", { style: { scale: zoom } }, viewport && scene(graph)),
          ),
        ),
      ),
      node && panel.view(resources.get(panel.name), node, { select, close }),
    );
  }

  return { load, view };
}
