// Creating a stack: making a plan, and applying one that is saved.

import { action } from "../actions.js";
import { h } from "../dom.js";
import { projectHref, stackHref } from "../router.js";
import { empty, field } from "../widgets.js";
import { requestForm } from "./request-form.js";
import { savedPlans } from "./saved-plans.js";

export function createPage(api) {
  const form = requestForm(api);
  let name = "";
  const plans = savedPlans(api, () => name + form.state(), {
    verb: "Create",
    title: (plan) => `Create ${plan.stack_name}?`,
    apply,
    outdated: "A stack of this name has been created since this plan was made.",
    none: () => empty("No plan yet", "Nothing is created until you have seen its plan."),
  });
  document.title = "New stack · Stoker";

  async function apply(_, path) {
    const { stack } = await api.send("POST", `${path}/apply`);
    return { text: "The create has started.", href: stackHref({ name: stack.stack_name, id: stack.id }) };
  }

  const send = () => form.submit((body) => plans.save("POST", { ...body, stack_name: name.trim() }));
  const oninput = ({ target }) => (name = target.value);

  const newPlan = () =>
    h(
      "form.card.padded",
      { onsubmit: (event) => event.preventDefault() },
      field("Stack name", h("input", { value: name, required: true, spellcheck: "false", oninput })),
      form.sourceFields(),
      form.parameterFields(),
      form.problem(),
      action("Make a plan", { key: "make", type: "submit", send }),
    );

  const view = () =>
    h(
      ".page.plans.editing",
      null,
      h(
        ".row.whole",
        null,
        h("nav.trail", null, h("a", { href: projectHref() }, "Stacks")),
        h("h1", null, "New stack"),
      ),
      plans.columns(newPlan()),
    );

  return { load: plans.load, view };
}
