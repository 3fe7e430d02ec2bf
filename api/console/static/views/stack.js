// One stack: its heading, and tabs. A tab is {load, view} too, but is loaded only when something has changed.

import { action } from "../actions.js";
import { ifMissing } from "../api.js";
import { h } from "../dom.js";
import { setClock, tone } from "../format.js";
import { ofDeleting, ofProtecting, ofRetrying } from "../refusals.js";
import { projectHref, route, stackHref } from "../router.js";
import { badge, empty, icon, statusBadge } from "../widgets.js";
import { changesTab } from "./changes.js";
import { canBeDeleted, deletionTab } from "./deletion.js";
import { detailsTab } from "./details.js";
import { driftTab, failedToBuild } from "./drift.js";
import { eventsTab } from "./events.js";
import { graphTab } from "./graph.js";
import { groupsTab } from "./groups.js";
import { plansTab } from "./plans.js";
import { schedulesTab } from "./schedules.js";
import { timelineTab } from "./timeline.js";
import { whyTab } from "./why.js";

const TABS = new Map([
  ["graph", ["Graph", graphTab]],
  ["groups", ["Groups", groupsTab]],
  ["timeline", ["Timeline", timelineTab]],
  ["why", ["Why", whyTab]],
  ["events", ["Events", eventsTab]],
  ["plans", ["Plans", plansTab]],
  ["changes", ["Changes", changesTab]],
  ["drift", ["Drift", driftTab]],
  ["schedules", ["Schedules", schedulesTab]],
  ["details", ["Details", detailsTab]],
  ["delete", ["Delete", deletionTab]], // the heading's button leads here
]);

export function stackPage(project, { name, id }) {
  const stack = { name, id, project, api: project.stack({ name, id }), pulse: null };
  const wanted = () => (TABS.has(route().tab) ? route().tab : "graph");
  let open, isMissing;

  async function load() {
    const pulse = await stack.api.get("/pulse").catch(ifMissing);
    isMissing = !pulse;
    if (isMissing || route().stack?.id !== id) return;
    stack.pulse = pulse;
    setClock(stack.pulse.now);
    if (open?.key !== wanted()) open = { key: wanted(), tab: TABS.get(wanted())[1](stack) };
    document.title = `${name} · ${TABS.get(open.key)[0]} · Stoker`;
    const [loading, state] = [open, `${stack.pulse.version} ${route().query}`];
    if (loading.seen !== state || loading.tab.isStale?.()) {
      await loading.tab.load();
      loading.seen = state;
    }
  }

  function protection() {
    const set = (on) => async () => {
      await stack.api.send("PUT", "/protection", { protected: on });
      return { text: on ? `${name} is protected from deletion.` : `${name} can be deleted again.` };
    };
    if (!stack.pulse.protected)
      return action([icon("lock"), "Protect"], {
        send: set(true),
        refusal: ofProtecting(stack.pulse),
        title: "Refuse to delete it, or to destroy its data unasked",
      });
    const text = "Any member of the project will be able to delete it.";
    return action("Unprotect", {
      ask: { title: `Unprotect ${name}?`, text, choices: [["Unprotect", "danger", set(false)]] },
    });
  }

  const deletion = () =>
    action("Delete", {
      send: () => ({ href: stackHref(stack, "delete") }),
      refusal: ofDeleting(stack.pulse),
      class: "risky",
    });

  async function retry() {
    const retried = await stack.api.send("POST", "/retry");
    return { text: `Retrying the ${retried.action.toLowerCase()}.` };
  }

  function failure() {
    const isRoot = stack.pulse.trail.length === 1;
    return h(
      ".callout.bad.row.wraps",
      null,
      h("span.headline.clamp", null, stack.pulse.reason),
      h("a", { href: stackHref(stack, "why") }, "See the cause"),
      isRoot && failedToBuild(stack.pulse) && h("a", { href: stackHref(stack, "drift") }, "Look for drift"),
      isRoot && action("Retry", { send: retry, refusal: ofRetrying(stack.pulse) }),
    );
  }

  function view() {
    if (isMissing)
      return empty(
        `There is no stack ${name} with this id`,
        "It may have been deleted, or be in another project. ",
        h("a", { href: `${projectHref()}?${new URLSearchParams({ filter: name })}` }, "Look for it by name"),
        ".",
      );
    if (!stack.pulse) return null;
    const { trail, status, description } = stack.pulse;
    const label = (one) => one.resource ?? one.name;
    const tab = ([key, [text]]) =>
      h("a", { href: stackHref(stack, key), "aria-current": key === wanted() ? "page" : null }, text);
    return [
      h(
        ".heading",
        null,
        h(
          ".row",
          null,
          h(
            "nav.trail",
            { "aria-label": "Enclosing stacks" },
            h("a", { href: projectHref() }, "Stacks"),
            trail.slice(0, -1).map((one) => h("a", { href: stackHref(one) }, label(one))),
          ),
          h("h1", null, label(trail.at(-1))),
          h("span", { role: "status" }, statusBadge(status)),
          stack.pulse.protected && badge("idle", "Protected", "lock"),
          h("span.muted.grow.cut", { title: description }, description),
          h(
            ".row.tight",
            null,
            trail.length === 1 && status !== "DELETE_COMPLETE" && protection(),
            canBeDeleted(stack.pulse) && deletion(),
          ),
        ),
        tone(status) === "bad" && failure(),
        h("nav.tabs", { "aria-label": "Views of the stack" }, [...TABS].slice(0, -1).map(tab)),
      ),
      h(
        ".tab",
        { key: open?.key },
        open?.seen && open.key === wanted() ? open.tab.view() : h("p.loading", null, "Loading…"),
      ),
    ];
  }

  return { load, view };
}
