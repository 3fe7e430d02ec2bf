// The project's stacks.

import { action } from "../actions.js";
import { h } from "../dom.js";
import { count, number, tone } from "../format.js";
import { choose, chosen, projectHref, route, stackHref } from "../router.js";
import { empty, icon, matches, pager, search, statusBadge, table, when } from "../widgets.js";

const MOST = 5000;
const SMALL = 200; // a longer list is read again only every so many rounds

export function stacksPage(api) {
  const pages = pager();
  let stacks, otherProjects;
  let rounds = 0;
  document.title = "Stacks · Stoker";

  async function load() {
    if (rounds++ % Math.ceil((stacks?.length || 1) / SMALL) === 0)
      ({ stacks } = await api.get(`/stacks?limit=${MOST}`));
    if (!stacks.length) otherProjects ??= await projectsWithStacks();
  }

  // Any name is a project to an administrator, even a mistyped one. Others are refused this listing.
  async function projectsWithStacks() {
    const everyones = await api.get(`/stacks?global_tenant=true&limit=${SMALL}`).catch(() => ({ stacks: [] }));
    return [...new Set(everyones.stacks.map((one) => one.project))].filter((one) => one !== route().project).sort();
  }

  const nothing = () =>
    empty(
      `No stacks in the project ${route().project}`,
      otherProjects?.length
        ? [
            "These have some: ",
            otherProjects.map((one, at) => [at > 0 && ", ", h("a", { href: projectHref(one) }, one)]),
            ".",
          ]
        : ["Make one here, or with ", h("code", null, "stoker stack create NAME -t TEMPLATE"), "."],
    );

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
    const text = chosen("filter");
    const found = stacks.filter((one) =>
      matches(text, one.stack_status, one.stack_name, one.description, ...(one.tags ?? [])),
    );
    return h(
      ".page",
      null,
      h(
        ".row.wraps",
        null,
        h("h1", null, "Stacks"),
        h(
          "span.muted.tally",
          null,
          text && `${number(found.length)} of `,
          stacks.length === MOST && "the newest ",
          count(stacks.length, "stack"),
        ),
        search("Filter by name, status or tag", text, (typed) => choose("filter", typed)),
        action([icon("plus"), "New stack"], { send: () => ({ href: projectHref(undefined, "create") }) }),
      ),
      found.length > 0 && table(["Stack", "Status", "Owner", "Changed"], pages.some(found).map(row)),
      !stacks.length && nothing(),
      stacks.length > 0 && !found.length && h("p.muted", null, "No stack matches."),
      pages.more(found),
    );
  }

  return { load, view };
}
