// What was changed or removed behind the stack's back.

import { action } from "../actions.js";
import { h } from "../dom.js";
import { count, relative, sentence } from "../format.js";
import { ofChecking } from "../refusals.js";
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
  failed: "bad",
  "in transition": "busy",
  unreadable: "idle",
};
const REPAIRS = {
  "put back": "A repair puts it back",
  "make again": "A repair makes it again",
  replace: "A repair replaces it",
  leave: "A repair leaves it as it is",
};
const REPAIRED = { "put back": "Put back", "make again": "Made again", replace: "Replaced" };
const NO_REPAIR = { superseded: "Nothing was repaired, since the stack changed during the check." };
const isMendable = (one) => one.repair && one.repair !== "leave";

// An update that failed is carried on by one that converges. A plain repair would be refused.
export const failedToBuild = ({ status }) => /^(CREATE|UPDATE|ROLLBACK|RESTORE|ADOPT)_FAILED$/.test(status);

// The tone and the words of a report's badge.
function verdict({ status, repair_status: repair, outdated, resources }) {
  if (repair === "IN_PROGRESS") return ["busy", "Repairing"];
  if (repair === "FAILED") return ["bad", "Repair failed"];
  if (repair && resources.every(isMendable)) return ["good", "Repaired"];
  if (repair) return ["warn", resources.some(isMendable) ? "Partly repaired" : "Not repaired"];
  return outdated && status !== "running" ? ["idle", "Out of date"] : [TONES[status], sentence(status)];
}

export function driftTab(stack) {
  const [pages, unreadPages, [root]] = [pager(), pager(), stack.pulse.trail];
  let found;

  async function load() {
    if (root.id === stack.id) found = await stack.api.get("/drift");
  }

  const start = (repair) => async () => void (await stack.api.send("POST", "/drift", { repair }));
  const converge = async () => void (await stack.api.send("PATCH", "", { converge: true }));
  const isRepaired = (one) => found.drift.repair_status === "COMPLETE" && isMendable(one);
  const finding = (one) =>
    h(
      "section.card.entry",
      { key: one.path },
      h(
        ".row.wraps",
        null,
        isRepaired(one)
          ? badge("good", REPAIRED[one.repair])
          : badge(found.drift.outdated ? "idle" : TONES[one.drift], sentence(one.drift), null),
        h("a.strong", { href: resourceHref(stack, one.path) }, one.path),
        h("span.muted", null, one.type),
        one.repair && !isRepaired(one) && !found.drift.outdated && h("span.tag", null, REPAIRS[one.repair]),
      ),
      one.error && !isRepaired(one) && h("p.callout", { class: TONES[one.drift] }, one.error),
      one.properties.map(({ name, expected, actual }) =>
        difference(name, expected, actual, h("small.muted", null, "− expected, + found")),
      ),
    );

  const notRead = (paths) =>
    h(
      "section.card.padded",
      { "aria-label": "Not read" },
      h("h2", null, "Not read"),
      h("p.muted", null, "Their types cannot read what is there."),
      h(
        ".row.wraps",
        null,
        unreadPages.some(paths).map((path) => h("a", { href: resourceHref(stack, path) }, path)),
      ),
      unreadPages.more(paths),
    );

  function summary(report) {
    const { total, pending, drifted, unreadable, skipped, finished_at, repair, outdated } = report;
    const words = pending
      ? [`Read ${total - pending} of ${count(total, "resource")}.`]
      : [
          `${drifted} of ${count(total, "resource")} had drifted, ${relative(finished_at)}.`,
          unreadable && `${unreadable} could not be compared.`,
          skipped && `${skipped} cannot be checked.`,
          NO_REPAIR[repair],
          outdated && "The stack has had another operation since, so check again.",
        ];
    return [badge(...verdict(report)), h("span.muted", null, words.filter(Boolean).join(" "))];
  }

  function controls(drift) {
    const refusal = ofChecking(stack.pulse) ?? (drift?.status === "running" ? "A check is running." : null);
    const isOpen = drift?.resources.some(isMendable) && !drift.outdated && drift.repair_status !== "COMPLETE";
    const nothing = isOpen ? null : "No current check has found anything to repair.";
    const [label, send, more, refused] = failedToBuild(stack.pulse)
      ? ["Repair and retry", converge, "Then it carries on with the operation that failed.", null]
      : [
          "Repair",
          start(true),
          "Groups are repaired in batches.",
          drift?.why_no_repair && `${sentence(drift.why_no_repair)}.`,
        ];
    const text = `Stoker checks again, and then does what that report says of each. ${more}`;
    const ask = { title: `Repair ${stack.name}?`, text, choices: [[label, "primary", send]] };
    return [
      action("Check now", { send: start(false), refusal }),
      action(label, { ask, refusal: refusal ?? nothing ?? refused, class: "primary" }),
    ];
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
    return h(
      ".page",
      null,
      h(
        ".row.wraps",
        null,
        h(
          ".row.wraps.headline",
          null,
          drift ? summary(drift) : h("span.muted", null, "This stack has not been checked for drift."),
        ),
        controls(drift),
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
      drift?.not_read.length > 0 && notRead(drift.not_read),
    );
  }

  return { load, view };
}
