// Creating a stack, after a look at its plan.

import { action } from "../actions.js";
import { h } from "../dom.js";
import { projectHref, stackHref } from "../router.js";
import { empty, field } from "../widgets.js";
import { intoView, planQuestion, planReport, planSummary } from "./plan-report.js";
import { requestForm } from "./request-form.js";

export function createPage(api) {
  const form = requestForm(api);
  const state = () => JSON.stringify([name, form.state()]);
  let name = "";
  let planned; // {state, body, plan, report}
  document.title = "New stack · Stoker";

  async function make(given) {
    const [asked, body] = [state(), { ...given, stack_name: name.trim() }];
    const { plan } = await api.send("POST", "/plan", body);
    planned = { state: asked, body, plan, report: planReport(plan) };
  }

  function report({ body, plan, report: details }) {
    async function send() {
      const { stack } = await api.send("POST", "/stacks", body);
      return { text: "The create has started.", href: stackHref({ name: body.stack_name, id: stack.id }) };
    }

    const refusal = planned.state === state() ? null : "The form has changed since this plan was made. Plan again.";
    const ask = planQuestion(plan, { title: `Create ${body.stack_name}?`, verb: "Create", send });
    return [
      h(
        ".row.wraps",
        null,
        h("h2.headline", { key: planned.state, mounted: intoView }, planSummary(plan.summary)),
        action("Create", { ask, class: "primary", refusal }),
      ),
      refusal && h("p.callout.warn", null, refusal),
      details(),
    ];
  }

  const nameInput = () =>
    h("input", { value: name, required: true, spellcheck: "false", oninput: ({ target }) => (name = target.value) });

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
      h(
        "form.card.padded",
        { onsubmit: (event) => event.preventDefault() },
        field("Stack name", nameInput()),
        form.sourceFields(),
        form.parameterFields(),
        form.problem(),
        action("Make a plan", { key: "make", type: "submit", send: () => form.submit(make) }),
      ),
      h(
        ".column",
        null,
        planned ? report(planned) : empty("No plan yet", "Nothing is created until you have seen its plan."),
      ),
    );

  // It has nothing to follow, but asking shows a server that has gone or a token that has expired.
  return { load: () => api.get("/console"), view };
}
