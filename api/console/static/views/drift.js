// What was changed or removed behind the stack's back.

import { action } from "../actions.js";
import { h } from "../dom.js";
import { count, isBusy, relative, sentence } from "../format.js";
import { resourceHref, stackHref } from "../router.js";
import { badge, empty, pager } from "../widgets.js";
import { difference } from "./diff.js";

const TONES = {
  running: "busy",
  "in sync": "good",
  drifted: "warn",
  incomplete: "warn",
  changed: "warn",
  removed: "bad",
  unreadable: "idle",
};

export function driftTab(stack) {
  const [pages, [root]] = [pager(), stack.pulse.trail];
  let found;

  async function load() {
    if (root.id === stack.id) found = await stack.api.get("/drift");
  }

  const start = (repair) => async () => void (await stack.api.send("POST", "/drift", { repair }));
  const finding = (one) =>
    h(
      "section.card.entry",
      { key: one.path },
      h(
        ".row.wraps",
        null,
        badge(TONES[one.drift], sentence(one.drift), null),
        h("a.strong", { href: resourceHref(stack, one.path) }, one.path),
        h("span.muted", null, one.type),
      ),
      one.error && h("p.callout.bad", null, one.error),
      one.properties.map(({ name, expected, actual }) =>
        difference(name, expected, actual, h("small.muted", null, "− expected, + actual")),
      ),
    );

  function summary({ status, total, pending, drifted, unreadable, skipped, finished_at, repair }) {
    const words = pending
      ? [`Read ${total - pending} of ${count(total, "resource")}.`]
      : [
          `${drifted} of ${count(total, "resource")} had drifted, ${relative(finished_at)}.`,
          unreadable && `${unreadable} could not be read.`,
          skipped && `${skipped} cannot be checked.`,
          repair && `Repair: ${repair}.`,
        ];
    return [badge(TONES[status], sentence(status)), h("span.muted", null, words.filter(Boolean).join(" "))];
  }

  function view() {
    if (!found)
      return empty(
        "Drift is checked for a whole tree",
        "See ",
        h("a", { href: stackHref(root, "drift") }, root.name),
        ".",
      );
    const { drift, schedule } = found;
    const disabled = isBusy(stack.pulse.status) || drift?.status === "running";
    const text = "Stoker checks again, and then updates or replaces whatever differs. Groups are mended in batches.";
    const ask = { title: `Repair ${stack.name}?`, text, choices: [["Repair", "primary", start(true)]] };
    return h(
      ".page",
      null,
      h(
        ".row.wraps",
        null,
        h(
          ".row.grow",
          null,
          drift ? summary(drift) : h("span.muted", null, "This stack has not been checked for drift."),
        ),
        action("Check now", { send: start(false), disabled }),
        action("Repair", { ask, disabled: disabled || !drift?.drifted, class: "primary" }),
      ),
      schedule &&
        h(
          "p.muted",
          null,
          schedule.repair ? "Checked and repaired at " : "Checked at ",
          h("code", null, schedule.cron),
          ` (${schedule.timezone})`,
          schedule.next_check && `, next ${relative(schedule.next_check)}`,
          ".",
        ),
      drift && [pages.some(drift.resources).map(finding), pages.more(drift.resources)],
    );
  }

  return { load, view };
}
