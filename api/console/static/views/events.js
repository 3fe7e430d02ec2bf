// A stack's events and those of its nested stacks, newest first. The server does the searching.

import { h } from "../dom.js";
import { count, date } from "../format.js";
import { refresh } from "../polling.js";
import { choose, chosen, resourceHref, stackHref } from "../router.js";
import { empty, search, statusBadge, table, toggle } from "../widgets.js";

const TYPING_MS = 200;

const row = (event) => [
  event.id,
  h("time.muted", null, date(event.at)),
  event.resource === null
    ? [h("a", { href: stackHref(event.stack) }, event.path), h("small.muted", null, " stack")]
    : h("a.strong", { href: resourceHref(event.stack, event.resource) }, event.path),
  h("span.past", null, statusBadge(event.status)),
  h("span.muted", null, event.reason),
];

const query = () =>
  String(new URLSearchParams({ text: chosen("filter"), nested: !chosen("own"), only_failures: !!chosen("failures") }));

export function eventsTab(stack) {
  let shown, typing; // {asked, pages}
  let wantedPages = 1;

  async function load() {
    const [asked, pages] = [query(), []];
    do {
      const before = pages.length ? `&before=${pages.at(-1).older}` : "";
      pages.push(await stack.api.get(`/event-search?${asked}${before}`));
    } while (pages.length < wantedPages && pages.at(-1).older !== null);
    if (asked === query() || !shown) shown = { asked, pages };
  }

  function want(name, value) {
    choose(name, value);
    wantedPages = 1;
    clearTimeout(typing);
    typing = setTimeout(refresh, TYPING_MS);
  }

  const hasOlder = () => shown.pages.at(-1).older !== null;

  function results() {
    if (shown.asked !== query()) return h("p.loading", null, "Searching…");
    const events = shown.pages.flatMap((page) => page.events);
    const searched = shown.pages.reduce((sum, page) => sum + page.searched, 0);
    const older = () => ((wantedPages = shown.pages.length + 1), refresh());
    return [
      events.length
        ? table(["Time", "Resource", "Status", "Reason"], events.map(row))
        : empty("No events", hasOlder() ? `None of the newest ${count(searched, "event")} matches.` : "None matches."),
      hasOlder() && h("button.more", { onclick: older }, chosen("filter") ? "Search older" : "Show older"),
    ];
  }

  const view = () =>
    h(
      ".page",
      null,
      h(
        ".row.wraps",
        null,
        search("Search the events", chosen("filter"), (typed) => want("filter", typed)),
        toggle("Nested stacks", !chosen("own"), (on) => want("own", !on)),
        toggle("Only failures", !!chosen("failures"), (on) => want("failures", on)),
      ),
      results(),
    );

  return { load, view, isStale: () => shown.asked !== query() || (shown.pages.length < wantedPages && hasOlder()) };
}
