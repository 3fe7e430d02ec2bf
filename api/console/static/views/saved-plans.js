// The saved plans of a stack's updates, or of a project's creates: their list, and the one that is chosen.

import { action } from "../actions.js";
import { ifMissing } from "../api.js";
import { h } from "../dom.js";
import { choose, chosen, place } from "../router.js";
import { badge, empty, when } from "../widgets.js";
import { planQuestion, planRefusal, planReport, planSummary } from "./plan-report.js";

const EDITED = "The form has been edited since this plan was made, and the plan does not have those edits.";
const intoView = (element) => element.scrollIntoView({ block: "nearest" });

// `kind` has what differs between the two: {verb, title(plan), apply(plan, path), outdated, none, warning, opensNewest}.
export function savedPlans(api, formState, kind) {
  const home = place();
  const href = (id) => `${home}?${new URLSearchParams({ plan: id })}`;
  let plans;
  let shown; // {id, plan, report}, with no plan if it is not saved any more
  let made; // {id, state} of the latest that came from the form

  async function load() {
    const address = location.hash;
    const listed = (await api.get("/plans")).plans;
    if (address !== location.hash) return; // the list may be older than the plan that is chosen now
    plans = listed;
    // The address names the plan that is being read, so no other ever takes its place.
    if (kind.opensNewest && place() === home && !chosen("plan") && plans.length) choose("plan", plans[0].id);
    const id = chosen("plan");
    if (shown?.id === id && shown.plan) return;
    const found = id && (await api.get(`/plans/${encodeURIComponent(id)}`).catch(ifMissing));
    shown = { id, plan: found?.plan, report: found && planReport(found.plan) };
  }

  async function save(method, body) {
    const state = formState();
    const { id } = (await api.send(method, "/plan?save=true", body)).plan;
    made = { id, state };
    return { href: href(id) };
  }

  const link = (one) =>
    h(
      "a",
      { key: one.id, href: href(one.id), "aria-current": one.id === chosen("plan") ? "true" : null },
      h(
        "span.row",
        null,
        h("b.grow", null, !kind.opensNewest && `${one.stack_name}, `, when(one.created_at)),
        one.outdated && badge("idle", "Outdated", null),
      ),
      h("small.muted", null, planSummary(one.summary)),
    );

  function report(plan, { outdated }) {
    const [path, isOwn] = [`/plans/${plan.id}`, plan.id === made?.id];

    async function discard() {
      await api.send("DELETE", path);
      return { text: "The plan is discarded.", href: home };
    }

    const refusal = outdated ? kind.outdated : planRefusal(plan);
    const warning = kind.warning || (isOwn && made.state !== formState() && EDITED);
    const applying = { title: kind.title(plan), verb: kind.verb, send: () => kind.apply(plan, path), warning };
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
          { key: plan.id, mounted: isOwn && intoView },
          h("h2", null, planSummary(plan.summary)),
          h("span.muted", null, `Planned for ${plan.stack_name} by ${plan.user}, `, when(plan.created_at)),
        ),
        action("Discard", { ask: discarding, about: plan.id }),
        action(kind.verb, { ask: planQuestion(plan, applying), about: plan.id, class: "primary", refusal }),
      ),
      [refusal, warning].map((text) => text && h("p.callout.warn", null, text)),
      shown.report(),
    ];
  }

  function chosenPlan() {
    if (isStale()) return h("p.loading", null, "Loading…");
    if (!shown.id) return kind.none();
    const listed = plans.find((one) => one.id === shown.id);
    if (shown.plan && listed) return report(shown.plan, listed);
    return empty("This plan is no longer saved", "It was applied or discarded, or a newer one took its place.");
  }

  const isStale = () => shown?.id !== chosen("plan");
  const columns = (formView) => [
    h(
      ".column",
      null,
      formView,
      plans?.length > 0 && h("nav.card.saved", { "aria-label": "Saved plans" }, plans.map(link)),
    ),
    h(".column", null, chosenPlan()),
  ];

  return { load, save, columns, isStale };
}
