// What each unfinished resource waits for, the first cause of a failure, and readings that were not healthy.

import { h } from "../dom.js";
import { isBusy, relative, sentence } from "../format.js";
import { resourceHref } from "../router.js";
import { badge, empty, healthBadge, pager, table, when } from "../widgets.js";

// What a person can do something about comes first.
const KINDS = {
  approval: "warn",
  pause: "warn",
  retry: "warn",
  reading: "warn",
  signal: "busy",
  provider: "busy",
  worker: "idle",
  "nested stack": "idle",
  dependency: "idle",
};
const ORDER = Object.keys(KINDS);
const withCommands = (text) =>
  text.split(/`(stoker [a-z ]+)`/).map((part, index) => (index % 2 ? h("code", null, part) : part));

export function whyTab(stack) {
  const [pages, readingPages] = [pager(), pager()];
  let found;

  async function load() {
    found = await stack.api.get("/why");
    found.waiting.sort((one, other) => ORDER.indexOf(one.waits_for) - ORDER.indexOf(other.waits_for));
  }

  const link = (path) => h("a.strong", { href: resourceHref(stack, path) }, path);
  const row = (wait, index) => [
    index,
    [link(wait.path), h(".muted", null, wait.type)],
    badge(KINDS[wait.waits_for] ?? "idle", sentence(wait.waits_for), null),
    [withCommands(wait.detail), wait.until && h(".muted", null, `Due ${relative(wait.until)}`)],
    when(wait.since),
  ];

  const readingRow = (one, index) => [
    index,
    [link(one.path), h(".muted", null, one.type)],
    healthBadge(one.health),
    one.detail,
    when(one.since),
  ];

  function view() {
    const { failure, waiting, readings } = found;
    if (!failure && !waiting.length && !readings.length) return empty("Nothing is waiting", found.stack_status_reason);
    return h(
      ".page",
      null,
      failure &&
        h(
          "section.card.padded",
          null,
          h(
            ".row.wraps",
            null,
            h("h2", null, "First cause"),
            failure.path && link(failure.path),
            badge("bad", failure.kind),
          ),
          h("pre.value", null, failure.message),
        ),
      waiting.length > 0 && table(["Resource", "Waits for", "Detail", "Since"], pages.some(waiting).map(row)),
      pages.more(waiting),
      readings.length > 0 && [
        h("h2", null, "Not healthy at the last reading"),
        table(["Resource", "Reading", "Detail", "Since"], readingPages.some(readings).map(readingRow)),
        readingPages.more(readings),
      ],
    );
  }

  return { load, view, isStale: () => isBusy(stack.pulse.status) };
}
