// Groups: how each rollout stands, and the commands that steer it.

import { action } from "../actions.js";
import { h } from "../dom.js";
import { count, duration, number, relative, sentence } from "../format.js";
import { resourceHref } from "../router.js";
import { badge, empty, icon, meter, pager, statusBadge } from "../widgets.js";
import { groupHistory } from "./group-history.js";
import { memberTiles } from "./members.js";

const HOLDS = new Set(["paused", "awaiting approval", "at checkpoint"]);

export function groupsTab(stack) {
  const [tiles, histories, pages] = [new Map(), new Map(), pager(10)];
  const scalesInSight = () => pages.some(groups).filter((group) => group.autoscaling);
  let groups, loadedVersion;

  function historyOf({ path }) {
    if (!histories.has(path)) histories.set(path, groupHistory(stack));
    return histories.get(path);
  }

  async function load() {
    const { version } = stack.pulse;
    if (version !== loadedVersion) ({ groups } = await stack.api.get("/groups"));
    loadedVersion = version;
    await Promise.all(scalesInSight().map((group) => historyOf(group).load(group)));
  }

  const isStale = () => scalesInSight().some((group) => historyOf(group).isStale());

  function controls({ path, rollout }) {
    const steer = (command, more) => async () => {
      const { results } = await stack.api.send("POST", `/rollouts/${command}`, { group: path, ...more });
      return { text: `${path}: ${results[0].result}` };
    };
    const { paused, checkpoint, revision, rolling_back, abort_reason } = rollout;
    const button = (mark, label, refusal, props) =>
      action([icon(mark), label], {
        about: [path, revision],
        refusal: abort_reason ? "The rollout is being aborted." : refusal,
        ...props,
      });
    const ask = {
      title: `Abort the rollout of ${path}?`,
      text: [
        "This stops the whole stack's operation.",
        rolling_back ? "It is already rolling back." : "Rolling back restores the members in batches.",
        "Stopping leaves the members as they are, and the stack failed.",
      ].join(" "),
      choices: [
        ["Stop here", "", steer("abort", { rollback: false })],
        ...(rolling_back ? [] : [["Roll back", "danger", steer("abort", { rollback: true })]]),
      ],
    };
    return [
      button("pause", "Pause", paused && "It is paused.", { send: steer("pause") }),
      button("play", "Resume", !paused && "It is not paused.", { send: steer("resume"), class: paused && "primary" }),
      button("good", "Approve", checkpoint === null && "It holds at no checkpoint.", {
        send: steer("approve", { checkpoint, revision }),
        class: checkpoint !== null && "primary",
      }),
      button("undo", "Abort", null, { ask, class: "risky" }),
    ];
  }

  function stage({ rollout, status }) {
    if (!rollout?.running)
      return [statusBadge(status), rollout?.stage === "aborted" && badge("warn", "Rollout aborted")];
    const words = rollout.paused && rollout.stage !== "paused" ? "pausing after this batch" : rollout.stage;
    return [
      HOLDS.has(rollout.stage) ? badge("warn", sentence(words), "pause") : badge("busy", sentence(words)),
      rollout.rolling_back && badge("warn", "Rolling back", "undo"),
      rollout.hold_until && h("span.muted", null, `goes on ${relative(rollout.hold_until)}`),
    ];
  }

  function figures(group) {
    const { rollout } = group;
    const next = rollout?.next_checkpoint;
    const figure = (name, large, small) =>
      h("div", { key: name }, h("dt", null, name), h("dd", null, large, small && h("small", null, ` ${small}`)));
    return h(
      "dl.figures",
      null,
      rollout?.running && figure("Up to date", number(rollout.up_to_date), `of ${number(rollout.size)}`),
      figure("Serving", number(group.serving), `of ${number(group.size)}`),
      rollout?.running && figure("Batches begun", number(rollout.batches)),
      next &&
        figure(
          "Next checkpoint",
          `at ${number(next.size)}`,
          next.hold === null ? "for approval" : `for ${duration(next.hold)}`,
        ),
      group.min_size !== null && figure("Size limits", `${number(group.min_size)}–${number(group.max_size)}`),
      group.self_healing !== "off" && figure("Self-healing", sentence(group.self_healing)),
      group.cooldown_until && figure("Cooldown ends", relative(group.cooldown_until)),
    );
  }

  function progress({ rollout, members }) {
    const rest = Math.max(0, rollout.size - rollout.up_to_date);
    const changing = Math.min(rest, members.filter((member) => member.state === "changing").length);
    const next = rollout.next_checkpoint;
    return h(
      ".progress",
      null,
      meter(
        [
          ["revision-0", rollout.up_to_date],
          ["changing", changing],
          ["rest", rest - changing],
        ],
        `${rollout.up_to_date} of ${count(rollout.size, "member")} up to date`,
      ),
      next &&
        h("span.checkpoint", { title: "Next checkpoint", style: { left: `${(100 * next.size) / rollout.size}%` } }),
    );
  }

  function card(group) {
    if (!tiles.has(group.path)) tiles.set(group.path, memberTiles(stack));
    const { rollout } = group;
    return h(
      "section.card.group",
      { key: group.path, "aria-label": `Group ${group.path}` },
      h(
        ".row.wraps",
        null,
        h("h2", null, h("a", { href: resourceHref(stack, group.path) }, group.path)),
        stage(group),
        h("span.muted.grow.cut", null, group.type),
        h(".row.tight.wraps", { key: "controls" }, rollout?.running && controls(group)),
      ),
      rollout?.abort_reason && h("p.callout.warn", { key: "aborted" }, rollout.abort_reason),
      figures(group),
      rollout?.running && progress(group),
      tiles.get(group.path)(group),
      group.autoscaling && historyOf(group).view(group),
    );
  }

  const view = () =>
    groups.length
      ? h(".page", null, pages.some(groups).map(card), pages.more(groups))
      : empty("No groups", "Resource groups and autoscaling groups appear here, from any depth of this stack.");

  return { load, view, isStale };
}
