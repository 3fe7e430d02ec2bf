// Deleting a stack, after a look at what goes with it.

import { action } from "../actions.js";
import { h } from "../dom.js";
import { ofDeleting } from "../refusals.js";
import { stackHref } from "../router.js";
import { empty } from "../widgets.js";
import { planQuestion, planRefusal, planReport, planSummary } from "./plan-report.js";

export const canBeDeleted = ({ trail, status }) => trail.length === 1 && !status.startsWith("DELETE");

export function deletionTab(stack) {
  let plan, report;

  async function load() {
    const found = canBeDeleted(stack.pulse) ? (await stack.api.get("/deletion-plan")).plan : null;
    if (JSON.stringify(found) !== JSON.stringify(plan)) [plan, report] = [found, found && planReport(found)];
  }

  async function send() {
    await stack.api.send("DELETE", "");
    return { text: "The delete has started.", href: stackHref(stack) };
  }

  function view() {
    if (!plan) {
      const why =
        stack.pulse.trail.length > 1 ? "A nested stack goes with its parent." : "Its delete has already begun.";
      return empty("Nothing to delete here", why);
    }
    const refusal = ofDeleting(stack.pulse) ?? planRefusal(plan);
    const question = { title: `Delete ${stack.name}?`, verb: "Delete", send, warning: "This cannot be undone." };
    return h(
      ".page",
      null,
      h(
        ".row.wraps",
        null,
        h(".headline", null, h("h2", null, `Delete ${stack.name}`), h("span.muted", null, planSummary(plan.summary))),
        action("Delete the stack", { ask: planQuestion(plan, question), class: "danger", refusal }),
      ),
      refusal && h("p.callout.warn", null, refusal),
      report(),
    );
  }

  return { load, view };
}
