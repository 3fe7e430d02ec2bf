// What a stack was given, and what it gives.

import { h } from "../dom.js";
import { date } from "../format.js";
import { facts, value } from "../widgets.js";

export function detailsTab(stack) {
  let found;
  const load = async () => (found = (await stack.api.get()).stack);
  const section = (title, pairs) =>
    h("section.card.padded", null, h("h2", null, title), pairs.length ? facts(pairs) : h("p.muted", null, "None"));
  const output = (one) => [
    one.output_key,
    one.output_error ? h("p.callout.bad", null, one.output_error) : value(one.output_value),
  ];

  const view = () =>
    h(
      ".page",
      null,
      section("Outputs", (found.outputs ?? []).map(output)),
      section(
        "Parameters",
        Object.entries(found.parameters).map(([name, one]) => [name, value(one)]),
      ),
      section("Stack", [
        ["Name", found.stack_name],
        ["Description", found.description],
        ["Status reason", found.stack_status_reason],
        ["Owner", found.stack_owner],
        ["Created", date(found.creation_time)],
        found.updated_time && ["Updated", date(found.updated_time)],
        ["On failure", found.disable_rollback ? "Stays as it is" : "Rolls back"],
        found.tags.length > 0 && ["Tags", found.tags.map((tag) => h("span.tag", null, tag))],
      ]),
    );

  return { load, view };
}
