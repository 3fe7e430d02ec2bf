// A plan as a diff. What will fail or destroy data comes first, and what will change is kept apart from what may.

import { h } from "../dom.js";
import { count, duration, number, sentence } from "../format.js";
import { badge, pager, toggle } from "../widgets.js";
import { difference } from "./diff.js";
import { foldBatches, foldMembers, nameList } from "./plan-folding.js";

const TONES = { create: "good", import: "good", update: "busy", replace: "warn", delete: "bad" };
const MOST_VARIANTS = 3;

export function planSummary({ will, may, unchanged, errors, destroys_data }) {
  const possible = Object.values(may).reduce((sum, size) => sum + size, 0);
  const parts = Object.entries(will)
    .filter(([, size]) => size)
    .map(([change, size]) => `${number(size)} to ${change}`);
  if (possible) parts.push(`${number(possible)} may change`);
  if (!parts.length) return "No resource changes";
  if (destroys_data) parts.push(`destroys data in ${count(destroys_data, "resource")}`);
  if (unchanged) parts.push(`${number(unchanged)} unchanged`);
  return errors ? `Will fail at ${count(errors, "resource")}, of ${parts.join(", ")}` : parts.join(", ");
}

export const pathsWith = (plan, fact) => [...new Set(plan.resources.filter((one) => one[fact]).map((one) => one.path))];

export function planRefusal(plan) {
  const paths = pathsWith(plan, "refused");
  return paths.length ? `It would destroy what has deletion_policy Protect: ${nameList(paths)}.` : null;
}

// The question before a plan is carried out. `verb` is what its button says.
export function planQuestion(plan, { title, verb, send, warning }) {
  const [failing, lost] = [pathsWith(plan, "error"), pathsWith(plan, "destroys_data")];
  const text = [
    `${planSummary(plan.summary)}.`,
    failing.length > 0 && `What will fail: ${nameList(failing)}.`,
    warning,
    lost.length > 0 && "The data in these is lost for good:",
  ];
  const label = (lost.length ? `Destroy data and ${verb.toLowerCase()}` : verb) + (failing.length ? " anyway" : "");
  const kind = lost.length || failing.length || warning ? "danger" : "primary";
  return { title, text: text.filter(Boolean).join(" "), items: lost, choices: [[label, kind, send]] };
}

const property = (one, ...notes) =>
  difference(
    one.name,
    one.before,
    one.after,
    one.forces_replacement && badge("warn", "Forces replacement", null),
    !one.certain && badge("idle", "Known later", null),
    notes,
  );

// One property of like members, whose values may still differ.
function variants(alike, index) {
  const valuesOf = ({ properties }) => JSON.stringify([properties[index].before, properties[index].after]);
  const found = [...Map.groupBy(alike, valuesOf).values()];
  const isFew = found.length <= MOST_VARIANTS;
  const others = isFew ? "" : `; ${count(found.length - 1, "other value")} in the rest`;
  const where = (sharing) => h("small", null, `in ${nameList(sharing.map((one) => one.member))}${others}`);
  return (isFew ? found : found.slice(0, 1)).map((sharing) =>
    property(sharing[0].properties[index], found.length > 1 && where(sharing)),
  );
}

function batchRun({ first, batches }) {
  const [one, many] = [batches[0], batches.length > 1];
  const moves = ["change", "add", "remove"]
    .filter((verb) => one[verb].length)
    .map((verb) =>
      `${verb} ${nameList(batches.flatMap((batch) => batch[verb]))}`.concat(
        many ? `, ${number(one[verb].length)} at a time` : "",
      ),
    );
  const hold = one.checkpoint?.hold_seconds;
  return [
    one.checkpoint &&
      h(
        "li",
        null,
        badge("warn", "Checkpoint", "pause"),
        ` at ${count(one.checkpoint.size, "member")}: waits for ${hold === null ? "approval" : duration(hold)}`,
      ),
    h(
      "li",
      null,
      h("span.muted", null, many ? `${first}–${first + batches.length - 1}. ` : `${first}. `),
      sentence(moves.join("; ")),
      one.pause_seconds > 0 && h("span.tag", null, `after a pause of ${duration(one.pause_seconds)}`),
      one.bake_seconds > 0 && h("span.tag", null, `then bakes for ${duration(one.bake_seconds)}`),
    ),
  ];
}

function entry(alike) {
  const [one, many] = [alike[0], alike.length > 1];
  return h(
    "section.card.entry",
    { class: one.certain ? null : "uncertain" },
    h(
      ".row.wraps",
      null,
      one.error
        ? badge("bad", `Fails to ${one.change}`)
        : badge(TONES[one.change], one.certain ? sentence(one.change) : `May ${one.change}`, null),
      h("b", null, many ? one.pattern : one.path),
      h("span.muted", null, one.type),
      many && h("span.tag", null, `${count(alike.length, "member")}: ${nameList(alike.map(({ member }) => member))}`),
      !one.certain && one.at_least !== "keep" && h("span.tag", null, `at least ${one.at_least}`),
      one.destroys_data && badge("bad", "Destroys data", "warn"),
    ),
    one.change === "import" && h("p.muted", null, `It takes over ${one.physical_id}.`),
    one.cause && h("p.muted", null, sentence(one.cause)),
    one.error && h("p.callout.bad", null, one.error),
    one.deletes_first && h("p.callout.warn", null, "The old one is deleted first, since both cannot exist at once."),
    !one.contents_known && h("p.muted", null, "What it holds is known only later."),
    one.next_firings?.length > 0 && h("p.muted", null, `Fires next at ${one.next_firings.join(", ")}.`),
    one.properties.map((_, index) => variants(alike, index)),
    one.batches.length > 0 &&
      h(
        ".difference",
        null,
        h(".property", null, count(one.batches.length, "batch", "batches")),
        h("ul.batches", null, foldBatches(one.batches).map(batchRun)),
      ),
  );
}

const renameHint = ([old, name]) =>
  h(
    "p.callout.warn",
    null,
    `If ${old} has only been renamed to ${name}, keep what exists by giving ${name} the key `,
    h("code", null, `renamed_from: ${JSON.stringify(old)}`),
    ".",
  );

const PARTS = [
  ["Will fail", (one) => one.error],
  ["Data at risk", (one) => !one.error && one.destroys_data],
  ["Will change", (one) => !one.error && !one.destroys_data && one.certain],
  ["May change, known later", (one) => !one.error && !one.destroys_data && !one.certain],
];

// Gives its view.
export function planReport(plan) {
  const [folded, pagers] = [foldMembers(plan.resources), PARTS.map(() => pager(50))];
  let isExpanded = false;

  function part([title, belongs], index) {
    const all = (isExpanded ? plan.resources.map((one) => [one]) : folded).filter(([one]) => belongs(one));
    const pages = pagers[index];
    return h(
      ".column",
      { key: title },
      all.length > 0 && [h("h3", null, title), pages.some(all).map(entry), pages.more(all)],
    );
  }

  return () => [
    Object.entries(plan.suggested_renames ?? {}).map(renameHint),
    folded.length < plan.resources.length && toggle("Show each member", isExpanded, (on) => (isExpanded = on)),
    PARTS.map(part),
    plan.outputs.length > 0 && [
      h("h3", null, "Outputs"),
      h(
        "section.card.entry",
        null,
        plan.outputs.map((one) => property(one)),
      ),
    ],
  ];
}
