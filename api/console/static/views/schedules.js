// Scheduled actions, of the project or of one stack.

import { h } from "../dom.js";
import { dateIn, relative, sentence } from "../format.js";
import { resourceHref } from "../router.js";
import { badge, empty, table } from "../widgets.js";

const SIZES = { desired_capacity: "size", min_size: "smallest size", max_size: "largest size" };

function effect({ properties, target, stack_name }) {
  const elsewhere = target.stack_name && target.stack_name !== stack_name ? ` of ${target.stack_name}` : "";
  const name = h("b", null, target.path ?? `a ${target.kind}`, elsewhere);
  const sizes = Object.entries(SIZES).filter(([key]) => properties[key] != null);
  if (!sizes.length) return ["Triggers ", name];
  return ["Sets ", name, `: ${sizes.map(([key, words]) => `${words} ${properties[key]}`).join(", ")}`];
}

const moment = (time, { timezone }) => [relative(time), h(".muted", null, dateIn(timezone, time))];

function last({ last_firing, last_outcome: outcome, properties }) {
  const at = outcome?.at ?? last_firing;
  if (!at) return h("span.muted", null, "Never");
  const remark = outcome && outcome.result !== "done" && [badge("warn", sentence(outcome.result), null), " "];
  return [remark, moment(at, properties), outcome && h(".muted", null, outcome.detail)];
}

function row(schedule) {
  const { stack_name: name, stack_id: id, path, properties, next_firing: next } = schedule;
  const none = schedule.status.startsWith("SUSPEND") ? "Suspended" : "Never";
  return [
    `${id}/${path}`,
    [h("a.strong", { href: resourceHref({ name, id }, path) }, path), h(".muted", null, name)],
    [h("code", null, properties.cron ?? properties.at), h(".muted", null, properties.timezone)],
    effect(schedule),
    last(schedule),
    next ? moment(next, properties) : h("span.muted", null, none),
  ];
}

function listing(api, heading) {
  let schedules;
  const load = async () => ({ schedules } = await api.get("/schedules"));
  const view = () =>
    schedules &&
    h(
      ".page",
      null,
      heading,
      schedules.length
        ? table(["Schedule", "When", "What", "Last", "Next"], schedules.map(row))
        : empty("No schedules", "A ", h("code", null, "Stoker::ScheduledAction"), " scales a group at set times."),
    );
  return { load, view };
}

export const schedulesTab = (stack) => listing(stack.api, null);

export function schedulesPage(api) {
  document.title = "Schedules · Stoker";
  return listing(api, h("h1", null, "Schedules"));
}
