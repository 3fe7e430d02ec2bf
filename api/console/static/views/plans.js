// Updating a stack: making a plan, and applying one that is saved.

import { action } from "../actions.js";
import { h } from "../dom.js";
import { ofPlanning } from "../refusals.js";
import { stackHref } from "../router.js";
import { empty } from "../widgets.js";
import { pathsWith } from "./plan-report.js";
import { requestForm } from "./request-form.js";
import { savedPlans } from "./saved-plans.js";

const KEPT = "The stack keeps the files and the environment that it has, under those that you give here.";

export function plansTab(stack) {
  const [root] = stack.pulse.trail;
  const isNested = root.id !== stack.id;
  // It is kept with the stack, so that a look at another tab loses nothing.
  const draft = () => (stack.draft ??= { form: requestForm(stack.api), hasTemplate: false });
  const plans = savedPlans(stack.api, () => draft().form.state(), {
    verb: "Apply",
    title: () => `Apply this plan to ${stack.name}?`,
    apply,
    outdated: "The stack has changed since this plan was made. Plan again.",
    none: () => empty("No saved plans", "Make one here, or with ", h("code", null, "stoker stack plan --save"), "."),
    warning: isNested && "This changes a nested stack behind its parent, whose next update undoes it.",
    opensNewest: true,
  });
  let parameters;

  async function load() {
    [{ parameters }] = await Promise.all([stack.api.get("/parameters"), plans.load()]);
  }

  async function apply(plan, path) {
    await stack.api.send("POST", `${path}/apply`, { destroy_data: pathsWith(plan, "destroys_data") });
    stack.draft = null;
    const tab = plan.resources.some((one) => one.batches.length) ? "groups" : "graph";
    return { text: "The update has started.", href: stackHref(stack, tab) };
  }

  async function openTemplate() {
    draft().form.startFrom((await stack.api.get("/source")).template);
    draft().hasTemplate = true;
  }

  const toTheRoot = () =>
    h(
      "p.callout.idle",
      null,
      "A nested stack gets its template and parameters from its parent. To change it, plan an update of ",
      h("a", { href: stackHref(root, "plans") }, root.name),
      ".",
    );

  function newPlan() {
    const { form, hasTemplate } = draft();
    const refusal = ofPlanning(stack.pulse);
    const send = () => form.submit((body) => plans.save("PATCH", body), parameters);
    return h(
      "form.card.padded",
      { onsubmit: (event) => event.preventDefault() },
      h("h2", null, "Plan an update"),
      h("p.muted", null, refusal ?? "What you leave alone stays as it is, and nothing happens until you apply."),
      hasTemplate
        ? [form.sourceFields(), h("small.muted", null, KEPT)]
        : action("Change the template or its files", { send: openTemplate, refusal }),
      form.parameterFields(parameters),
      form.problem(),
      action("Make a plan", { key: "make", type: "submit", send, refusal }),
    );
  }

  const view = () =>
    h(
      ".page.plans",
      { class: draft().hasTemplate ? "editing" : null },
      plans.columns(isNested ? toTheRoot() : newPlan()),
    );

  return { load, view, isStale: plans.isStale };
}
