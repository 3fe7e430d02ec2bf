// The project's stacks.

import { h } from "../dom.js";
import { count, tone } from "../format.js";
import { stackHref } from "../router.js";
import { empty, matches, pager, search, statusBadge, table, when } from "../widgets.js";

const MOST = 5000;
const SMALL = 200; // a longer list is read again only every so many rounds

export function stacksPage(api) {
  const pages = pager();
  let stacks;
  let [text, rounds] = ["", 0];
  document.title = "Stacks · Stoker";

  async function load() {
    if (rounds++ % Math.ceil((stacks?.length || 1) / SMALL) === 0)
      ({ stacks } = await api.get(`/stacks?limit=${MOST}`));
  }

  const row = (stack) => [
    stack.id,
    [
      h("a.strong", { href: stackHref({ name: stack.stack_name, id: stack.id }) }, stack.stack_name),
      stack.tags?.map((tag) => h("span.tag", null, tag)),
      h(".muted.clamp", null, stack.description),
    ],
    [
      statusBadge(stack.stack_status),
      tone(stack.stack_status) === "bad" && h(".muted.clamp", null, stack.stack_status_reason),
    ],
    stack.stack_owner,
    when(stack.updated_time ?? stack.creation_time),
  ];

  function view() {
    if (!stacks) return null;
    const found = stacks.filter((one) =>
      matches(text, one.stack_name, one.stack_status, one.description, ...(one.tags ?? [])),
    );
    return h(
      ".page",
      null,
      h(
        ".row",
        null,
        h("h1", null, "Stacks"),
        h("span.muted.grow", null, stacks.length === MOST && "The newest ", count(stacks.length, "stack")),
        search("Filter by name, status or tag", text, (typed) => (text = typed)),
      ),
      stacks.length
        ? table(["Stack", "Status", "Owner", "Changed"], pages.some(found).map(row))
        : empty(
            "No stacks in this project",
            "Make one with ",
            h("code", null, "stoker stack create NAME -t TEMPLATE"),
            ".",
          ),
      stacks.length > 0 && !found.length && h("p.muted", null, "No stack matches."),
      pages.more(found),
    );
  }

  return { load, view };
}
