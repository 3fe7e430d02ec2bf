// What a stack was given, and what it gives.

import { h } from "../dom.js";
import { date } from "../format.js";
import { facts, value } from "../widgets.js";
import { MASK, secrets } from "./secrets.js";

const section = (title, pairs) =>
  h(
    "section.card.padded",
    { "aria-label": title },
    h("h2", null, title),
    pairs.length ? facts(pairs) : h("p.muted", null, "None"),
  );
const described = ({ name, description }, shown) => [name, [shown, description && h("p.muted", null, description)]];

export function detailsTab(stack) {
  const hidden = secrets(
    async (name) => (await stack.api.get(`/outputs/${encodeURIComponent(name)}`)).output.output_value,
  );
  let found, outputs, parameters;

  async function load() {
    const paths = ["?resolve_outputs=false", "/masked-outputs", "/parameters"];
    [{ stack: found }, { outputs }, { parameters }] = await Promise.all(paths.map(stack.api.get));
    await hidden.load();
  }

  const output = (one) =>
    described(one, one.error ? h("p.callout.bad", null, one.error) : hidden.view(one.name, one.value));
  const parameter = (one) => described(one, value(one.hidden ? MASK : one.value));

  const view = () =>
    h(
      ".page",
      null,
      section("Outputs", outputs.map(output)),
      section("Parameters", parameters.map(parameter)),
      section("Stack", [
        ["Name", found.stack_name],
        ["Id", value(found.id)],
        ["Description", found.description],
        ["Status reason", found.stack_status_reason],
        ["Owner", found.stack_owner],
        ["Created", date(found.creation_time)],
        found.updated_time && ["Updated", date(found.updated_time)],
        ["On failure", found.disable_rollback ? "Stays as it is" : "Rolls back"],
        found.tags?.length > 0 && ["Tags", found.tags.map((tag) => h("span.tag", null, tag))],
      ]),
    );

  return { load, view };
}
