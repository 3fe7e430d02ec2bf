// What each operation changed in a stack's template, files, environment and parameters.

import { ifMissing } from "../api.js";
import { h } from "../dom.js";
import { chosen, stackHref } from "../router.js";
import { session } from "../session.js";
import { badge, empty } from "../widgets.js";
import { difference, textDifference } from "./diff.js";
import { operationChooser, operationQuery, unknownOperation } from "./operations.js";

const TITLES = { template: "Template", environment: "Environment" };

const documentEntry = ({ kind, name, before, after }) =>
  h(
    "section.card.entry",
    { "aria-label": TITLES[kind] ?? name },
    h(
      ".row.wraps",
      null,
      h("b", null, TITLES[kind] ?? name),
      before === null && badge("good", "Added", null),
      after === null && badge("bad", "Removed", null),
    ),
    before === after ? h("p.muted", null, "What has changed in it is masked.") : textDifference(before, after),
  );

function describe(differences) {
  const { parameter = [], other = [] } = Object.groupBy(differences, ({ kind }) =>
    kind === "parameter" ? kind : "other",
  );
  return [
    parameter.length > 0 &&
      h(
        "section.card.entry",
        { "aria-label": "Parameters" },
        h("b", null, "Parameters"),
        parameter.map((one) => difference(one.name, one.before, one.after)),
      ),
    other.map(documentEntry),
    !differences.length && empty("No difference", "It changed only such things as tags, a timeout or webhooks."),
  ];
}

export function changesTab(stack) {
  const [root] = stack.pulse.trail;
  let found, asked, described;

  async function load() {
    if (root.id !== stack.id) return;
    const operation = chosen("operation");
    const answer = await stack.api.get(`/changes${operationQuery()}`).catch(ifMissing);
    if (answer?.operation?.id !== found?.operation?.id) described = null; // comparing long texts is slow
    [found, asked] = [answer, operation];
  }

  function view() {
    if (root.id !== stack.id)
      return empty(
        "Changes are kept for a whole tree",
        "See ",
        h("a", { href: stackHref(root, "changes") }, root.name),
        ".",
      );
    if (asked !== chosen("operation")) return h("p.loading", null, "Loading…");
    if (!found) return unknownOperation(stack, "changes");
    if (!found.operation)
      return empty("No changes", "An update of the template, its files or its parameters appears here.");
    return h(
      ".page",
      null,
      h(
        ".row.wraps",
        null,
        operationChooser(stack, "changes", found),
        h(
          "span.muted",
          null,
          session.read_only ? "A reader sees only which parts changed." : "− before it, + what it asked for",
        ),
      ),
      (described ??= h(".column", { key: found.operation.id }, describe(found.differences))),
    );
  }

  return { load, view };
}
