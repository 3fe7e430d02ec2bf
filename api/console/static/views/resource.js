// The panel beside the graph, about one resource.

import { ifMissing } from "../api.js";
import { h } from "../dom.js";
import { isBusy, number, statusWords, tone } from "../format.js";
import { stackHref } from "../router.js";
import { flowerHref } from "../session.js";
import { facts, healthBadge, icon, statusBadge, value, when } from "../widgets.js";
import { secrets } from "./secrets.js";

const MOST_LINKS = 20;

function values(title, given, show = (_, one) => value(one)) {
  const pairs = Object.entries(given ?? {}).filter(([, one]) => one !== null);
  const shown = pairs.map(([key, one]) => [key, show(key, one)]);
  return h("section", { "aria-label": title }, pairs.length > 0 && [h("h3", null, title), facts(shown)]);
}

// What an unfinished update would change. A property that it takes out has no value.
function attempted({ properties, attempted_properties: wanted }, status) {
  const differs = (key) => JSON.stringify(wanted[key] ?? null) !== JSON.stringify(properties[key] ?? null);
  const keys = Object.keys({ ...properties, ...wanted }).filter(differs);
  const title = isBusy(status) ? "Being changed to" : "Asked for by the update that failed";
  return values(title, Object.fromEntries(keys.map((key) => [key, wanted[key] ?? "(none)"])));
}

export function resourcePanel(stack, name) {
  const path = encodeURIComponent(name);
  const inClear = async () => (await stack.api.get(`/resources/${path}`)).resource;
  const [hiddenAttributes, hiddenId] = [
    secrets(async (key) => (await inClear()).attributes[key]),
    secrets(async () => (await inClear()).physical_resource_id),
  ];
  let detail;

  async function load() {
    detail = await stack.api.get(`/graph/${path}`).catch(ifMissing);
    await Promise.all([hiddenAttributes.load(), hiddenId.load()]);
  }

  function view(resource, node, { select, close }) {
    const tasks = flowerHref(stack.name, name);
    const links = (title, nodes) =>
      nodes.length > 0 && [
        h("h3", null, title),
        h(
          ".row.tight.wraps",
          null,
          nodes.slice(0, MOST_LINKS).map((one) => h("button.small", { onclick: () => select(one.name) }, one.name)),
          nodes.length > MOST_LINKS && h("span.muted", null, `and ${number(nodes.length - MOST_LINKS)} more`),
        ),
      ];
    const event = (one) =>
      h(
        "li",
        { class: tone(one.status) },
        h(
          ".row",
          null,
          h("span.grow", null, statusWords(one.status), one.of_another && h("span.tag", null, "another of this name")),
          h("span.muted", null, when(one.at)),
        ),
        one.reason !== "state changed" && h(".muted.clamp", null, one.reason),
      );
    const reason = detail?.reason;
    return h(
      "aside.panel",
      { "aria-label": "Resource" },
      h(
        ".row",
        null,
        h("h2.grow", null, name),
        h("button.quiet", { "aria-label": "Close", onclick: close }, icon("bad")),
      ),
      h("p.row.wraps", null, h("span.muted.grow", null, resource.type), statusBadge(resource.status)),
      h(
        ".row.wraps",
        null,
        resource.nested &&
          h(
            "a.button.small",
            { href: stackHref(resource.nested) },
            resource.nested.is_group ? "Open its members" : "Open its stack",
          ),
        tasks && h("a.button.small", { href: tasks, target: "_blank" }, "Tasks in Flower", icon("out")),
      ),
      reason && reason !== "state changed" && h("p.callout", { class: tone(resource.status) }, reason),
      resource.reading &&
        h(
          "section",
          { "aria-label": "Last reading" },
          h("h3", null, "Last reading"),
          h("p.row.wraps", null, healthBadge(resource.reading.health), when(resource.reading.since)),
          h("p", null, resource.reading.detail),
        ),
      detail?.physical_id && [h("h3", null, "Physical id"), hiddenId.view("the physical id", detail.physical_id)],
      h("section", null, links("Requires", node.requires), links("Required by", node.dependents)),
      values("Properties", detail?.properties),
      detail?.attempted_properties && attempted(detail, resource.status),
      values("Attributes", detail?.attributes, hiddenAttributes.view),
      detail?.events.length > 0 && [h("h3", null, "Latest events"), h("ol.history", null, detail.events.map(event))],
    );
  }

  return { name, load, view };
}
