// Updating a stack: making a plan, reading saved ones, and applying one.

import { action } from "../actions.js";
import { ifMissing } from "../api.js";
import { h } from "../dom.js";
import { ofPlanning } from "../refusals.js";
import { choose, chosen, route, stackHref } from "../router.js";
import { badge, empty, when } from "../widgets.js";
import { intoView, pathsWith, planQuestion, planRefusal, planReport, planSummary } from "./plan-report.js";
import { requestForm } from "./request-form.js";

const NESTED = "This changes a nested stack behind its parent, whose next update undoes it.";
const KEPT = "The stack keeps the files and the environment that it has, under those that you give here.";
const OUTDATED = "The stack has changed since this plan was made. Plan again.";

export function plansTab(stack) {
  const [root] = stack.pulse.trail;
  const isNested = root.id !== stack.id;
  // It is kept with the stack, so that a look at another tab loses nothing.
  const draft = () => (stack.draft ??= { form: requestForm(stack.api), hasTemplate: false });
  let plans, parameters, madeId;
  let shown; // {id, plan, report}, with no plan if it is not saved any more

  async function load() {
    const address = location.hash;
    const answers = await Promise.all([stack.api.get("/plans"), stack.api.get("/parameters")]);
    if (plans && address !== location.hash) return; // the list may be older than the plan that is chosen now
    [{ plans }, { parameters }] = answers;
    if (route().stack?.id !== stack.id || route().tab !== "plans") return;
    // The address names the plan that is being read, so no other ever takes its place.
    if (!chosen("plan") && plans.length) choose("plan", plans[0].id);
    const id = chosen("plan");
    if (shown?.id === id && shown.plan) return;
    const found = id && (await stack.api.get(`/plans/${encodeURIComponent(id)}`).catch(ifMissing));
    shown = { id, plan: found?.plan, report: found && planReport(found.plan) };
  }

  async function make(body) {
    const made = await stack.api.send("PATCH", "/plan?save=true", body);
    madeId = made.plan.id;
    return { href: stackHref(stack, "plans", { plan: madeId }) };
  }

  async function openTemplate() {
    draft().form.startFrom((await stack.api.get("/source")).template);
    draft().hasTemplate = true;
  }

  function newPlan() {
    if (isNested)
      return h(
        "p.callout.idle",
        null,
        "A nested stack gets its template and parameters from its parent. To change it, plan an update of ",
        h("a", { href: stackHref(root, "plans") }, root.name),
        ".",
      );
    const { form, hasTemplate } = draft();
    const refusal = ofPlanning(stack.pulse);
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
      action("Make a plan", { key: "make", type: "submit", send: () => form.submit(make, parameters), refusal }),
    );
  }

  const saved = (one) =>
    h(
      "a",
      {
        key: one.id,
        href: stackHref(stack, "plans", { plan: one.id }),
        "aria-current": one.id === chosen("plan") ? "true" : null,
      },
      h("span.row", null, h("b.grow", null, when(one.created_at)), one.outdated && badge("idle", "Outdated", null)),
      h("small.muted", null, planSummary(one.summary)),
    );

  function report(plan, { outdated }) {
    const path = `/plans/${plan.id}`;

    async function apply() {
      await stack.api.send("POST", `${path}/apply`, { destroy_data: pathsWith(plan, "destroys_data") });
      stack.draft = null;
      const tab = plan.resources.some((one) => one.batches.length) ? "groups" : "graph";
      return { text: "The update has started.", href: stackHref(stack, tab) };
    }

    async function discard() {
      await stack.api.send("DELETE", path);
      return { text: "The plan is discarded.", href: stackHref(stack, "plans") };
    }

    const refusal = outdated ? OUTDATED : planRefusal(plan);
    const applying = {
      title: `Apply this plan to ${stack.name}?`,
      verb: "Apply",
      send: apply,
      warning: isNested && NESTED,
    };
    const discarding = {
      title: "Discard this plan?",
      text: `${planSummary(plan.summary)}. Nobody will be able to apply it.`,
      choices: [["Discard", "danger", discard]],
    };
    return [
      h(
        ".row.wraps",
        null,
        h(
          ".headline",
          { key: plan.id, mounted: plan.id === madeId && intoView },
          h("h2", null, planSummary(plan.summary)),
          h("span.muted", null, `Planned by ${plan.user}, `, when(plan.created_at)),
        ),
        action("Discard", { ask: discarding, about: plan.id }),
        action("Apply", { ask: planQuestion(plan, applying), about: plan.id, class: "primary", refusal }),
      ),
      refusal && h("p.callout.warn", null, refusal),
      isNested && h("p.callout.warn", null, NESTED),
      shown.report(),
    ];
  }

  function chosenPlan() {
    if (shown?.id !== chosen("plan")) return h("p.loading", null, "Loading…");
    if (!shown.id)
      return empty("No saved plans", "Make one here, or with ", h("code", null, "stoker stack plan --save"), ".");
    const listed = plans.find((one) => one.id === shown.id);
    if (shown.plan && listed) return report(shown.plan, listed);
    return empty(
      "This plan is no longer saved",
      "It was applied or discarded. ",
      h("a", { href: stackHref(root, "changes") }, "See what has changed"),
      ".",
    );
  }

  const view = () =>
    h(
      ".page.plans",
      { class: stack.draft?.hasTemplate ? "editing" : null },
      h(
        ".column",
        null,
        newPlan(),
        plans.length > 0 && h("nav.card.saved", { "aria-label": "Saved plans" }, plans.map(saved)),
      ),
      h(".column", null, chosenPlan()),
    );

  return { load, view, isStale: () => shown?.id !== chosen("plan") };
}
