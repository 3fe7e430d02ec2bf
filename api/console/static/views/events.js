// A stack's events and those of its nested stacks, newest first.

import { h } from "../dom.js";
import { date } from "../format.js";
import { refresh } from "../polling.js";
import { resourceHref, stackHref } from "../router.js";
import { empty, matches, search, statusBadge, table } from "../widgets.js";

const PAGE = 100;

function holderOf(event) {
  const [name, id] = event.links
    .find((link) => link.rel === "stack")
    .href.split("/")
    .slice(-2);
  return { name: decodeURIComponent(name), id };
}

export function eventsTab(stack) {
  const wanted = { limit: PAGE, nested_depth: 50 };
  let events, asked;
  let text = "";
  const paths = new Map([[stack.id, []]]); // from this stack to each nested one

  const query = () => String(new URLSearchParams(Object.entries(wanted).filter(([, one]) => one)));

  async function load() {
    const sent = query();
    const answer = await stack.api.get(`/events?${sent}`);
    const holders = new Map(answer.events.map(holderOf).map((holder) => [holder.id, holder]));
    await Promise.all([...holders.values()].filter((holder) => !paths.has(holder.id)).map(locate));
    if (sent === query()) [events, asked] = [answer.events, sent];
  }

  // An event names a nested stack only by its generated name. That has to do if the stack cannot be asked.
  async function locate(holder) {
    const api = stack.project.stack(holder);
    const pulse = await api.get("/pulse").catch(() => null);
    const path = pulse?.trail.slice(stack.pulse.trail.length).map((one) => one.resource);
    if (path) paths.set(holder.id, path);
  }

  function pathOf(event) {
    const holder = holderOf(event);
    const own = event.physical_resource_id === holder.id;
    return [...(paths.get(holder.id) ?? [holder.name]), ...(own ? [] : [event.resource_name])].join("/") || holder.name;
  }

  function want(changes) {
    Object.assign(wanted, changes);
    refresh();
  }

  function row(event) {
    const holder = holderOf(event);
    const own = event.physical_resource_id === holder.id;
    return [
      event.id,
      h("time.muted", null, date(event.event_time)),
      own
        ? [h("a", { href: stackHref(holder) }, pathOf(event)), h("small.muted", null, " stack")]
        : h("a.strong", { href: resourceHref(holder, event.resource_name) }, pathOf(event)),
      h("span.past", null, statusBadge(event.resource_status)),
      h("span.muted", null, event.resource_status_reason),
    ];
  }

  const toggle = (label, checked, onchange) =>
    h(
      "label.row.tight",
      null,
      h("input", { type: "checkbox", checked, onchange: (event) => onchange(event.target.checked) }),
      label,
    );

  function view() {
    const found = events.filter((one) => matches(text, pathOf(one), one.resource_status, one.resource_status_reason));
    return h(
      ".page",
      null,
      h(
        ".row.wraps",
        null,
        search("Filter these events", text, (typed) => (text = typed)),
        toggle("Nested stacks", true, (on) => want({ nested_depth: on ? 50 : 0 })),
        toggle("Only failures", false, (on) => want({ resource_status: on && "FAILED" })),
      ),
      found.length
        ? table(["Time", "Resource", "Status", "Reason"], found.map(row))
        : empty("No events", "None matches."),
      events.length >= wanted.limit &&
        h("button.more", { onclick: () => want({ limit: wanted.limit + PAGE }) }, "Show older"),
    );
  }

  return { load, view, isStale: () => asked !== query() };
}
