// Choosing one of a stack's operations, for the tabs that show one.

import { h } from "../dom.js";
import { date, sentence } from "../format.js";
import { chosen, go, stackHref } from "../router.js";
import { empty } from "../widgets.js";

export const operationQuery = () =>
  chosen("operation") ? `?${new URLSearchParams({ operation: chosen("operation") })}` : "";

export function operationChooser(stack, tab, { operation, operations }) {
  const option = (one) =>
    h("option", { key: one.id, value: one.id }, `${sentence(one.action.toLowerCase())}, ${date(one.started_at)}`);
  const onchange = (event) => go(stackHref(stack, tab, { operation: event.target.value }));
  return h("select", { "aria-label": "Operation", value: operation.id, onchange }, operations.map(option));
}

export const unknownOperation = (stack, tab) =>
  empty(
    "No such operation",
    "It is not this stack's, or is too old to be kept. ",
    h("a", { href: stackHref(stack, tab) }, "See the latest"),
    ".",
  );
