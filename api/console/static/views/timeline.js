// An operation as bars over time. Only the rows in sight are in the document.

import { ifMissing } from "../api.js";
import { h, redraw, redrawSoon } from "../dom.js";
import { count, duration, isBusy, statusWords, tone } from "../format.js";
import { choose, chosen, resourceHref } from "../router.js";
import { empty, matches, search, statusBadge, toggle } from "../widgets.js";
import { operationChooser, operationQuery, unknownOperation } from "./operations.js";

const ROW = 28;
const STEPS = [
  0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600, 10800,
  43200, 86400,
];
const MOST_TICKS = 8;
const TICK_ROOM = 130; // of the window's width

// Each span comes before those inside it. Spans arrive in the order that they began.
function nested(spans) {
  const [latest, top] = [new Map(), []];
  spans.forEach((span, id) => {
    const cut = span.path.lastIndexOf("/");
    const parent = cut < 0 ? null : latest.get(span.path.slice(0, cut));
    const row = {
      ...span,
      id,
      inside: [],
      depth: parent ? parent.depth + 1 : 0,
      label: parent ? span.path.slice(cut + 1) : span.path,
    };
    (parent?.inside ?? top).push(row);
    latest.set(span.path, row);
  });
  const flat = (rows) => rows.flatMap((row) => [row, ...flat(row.inside)]);
  return flat(top);
}

export function timelineTab(stack) {
  let found, all, rows, scroller;
  let [text, criticalOnly, cursor] = ["", false, 0];

  async function load() {
    found = await stack.api.get(`/timeline${operationQuery()}`).catch(ifMissing);
    all = nested(found?.spans ?? []);
    filter();
  }

  function narrow(name, value) {
    choose(name, value);
    filter();
  }

  function filter() {
    [text, criticalOnly] = [chosen("filter"), Boolean(chosen("critical"))];
    rows = all.filter((row) => (row.critical || !criticalOnly) && matches(text, row.status, row.path, row.type));
    cursor = Math.max(0, Math.min(cursor, rows.length - 1));
  }

  function onkeydown(event) {
    const page = Math.floor(scroller.clientHeight / ROW) - 2;
    const step = { ArrowUp: -1, ArrowDown: 1, PageUp: -page, PageDown: page, Home: -rows.length, End: rows.length }[
      event.key
    ];
    if (!step || !rows.length) return;
    event.preventDefault();
    cursor = Math.max(0, Math.min(rows.length - 1, cursor + step));
    redraw();
    scroller.querySelector('[tabindex="0"]').focus();
  }

  function chart(total) {
    const percent = (seconds) => `${(100 * seconds) / total}%`;
    const most = Math.min(MOST_TICKS, innerWidth / TICK_ROOM);
    const step = STEPS.find((size) => total / size <= most) ?? total / most;
    const ticks = Array.from({ length: Math.ceil((0.96 * total) / step) }, (_, index) => index * step);
    const first = Math.floor((scroller?.scrollTop ?? 0) / ROW) - 10;
    const last = first + innerHeight / ROW + 20;
    const line = (row, index) =>
      h(
        "a.span",
        {
          key: row.id,
          class: `${tone(row.status)}${row.critical ? " critical" : ""}${row.inside.length ? " holder" : ""}`,
          href: resourceHref(stack, row.path),
          tabindex: index === cursor ? 0 : -1,
          title: `${row.path}\n${row.type}\n${statusWords(row.status)}`,
          "aria-label": `${row.path}, ${statusWords(row.status)}, ${duration(row.end - row.start)}${row.critical ? ", on the critical path" : ""}`,
          style: { top: `${index * ROW}px`, "--depth": text ? 0 : row.depth },
        },
        h("span.name.cut", null, text ? row.path : row.label, h("small", null, row.status.split("_")[0].toLowerCase())),
        h(
          "span.track",
          null,
          h("span.bar", { style: { left: percent(row.start), width: percent(row.end - row.start) } }),
        ),
        h("span.took", null, duration(row.end - row.start)),
      );
    const inSight = [...rows.keys()].filter((index) => (index >= first && index <= last) || index === cursor);
    const shown = inSight.map((index) => line(rows[index], index));
    return h(
      ".gantt",
      {
        key: "chart",
        mounted: (it) => (scroller = it),
        onscroll: redrawSoon,
        onkeydown,
        style: { "--tick": percent(step) },
      },
      h(
        ".axis",
        null,
        h("span.name", null, "Resource"),
        h(
          "span.track",
          null,
          ticks.map((at) => h("span", { style: { left: percent(at) } }, at ? duration(at) : "0")),
        ),
        h("span.took", null, "Took"),
      ),
      h(".spans", { style: { height: `${rows.length * ROW}px` } }, shown),
    );
  }

  function view() {
    if (!found) return unknownOperation(stack, "timeline");
    const { operation } = found;
    if (!operation) return empty("No operations", "This stack's events have been pruned.");
    return h(
      ".stage",
      null,
      h(
        ".toolbar",
        null,
        operationChooser(stack, "timeline", found),
        statusBadge(operation.status),
        h("span.muted.grow", null, `${count(all.length, "action")} in ${duration(operation.seconds)}`),
        toggle(["Only the", h("span.swatch.critical"), "critical path"], criticalOnly, (on) => narrow("critical", on)),
        search("Filter resources", text, (typed) => narrow("filter", typed)),
      ),
      all.length
        ? chart(Math.max(operation.seconds, 0.001))
        : empty("Nothing to do", "No resource has acted in this operation."),
    );
  }

  // A running action's bar grows though nothing happens, even after its operation has failed.
  return { load, view, isStale: () => [found?.operation, ...all].some((one) => one && isBusy(one.status)) };
}
