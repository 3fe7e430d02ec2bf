// A group's members as tiles. The colour tells the revision; the pattern and the mark tell the state.

import { h } from "../dom.js";
import { count, number, sentence } from "../format.js";
import { resourceHref } from "../router.js";
import { icon } from "../widgets.js";

const MOST_LABELLED = 96;
const COLOURS = 4;
const MARKS = {
  serving: "good",
  changing: "busy",
  unhealthy: "bad",
  suspended: "pause",
  draining: "out",
  leaving: "idle",
};
const short = (revision) => revision?.slice(0, 7) ?? "not built";

// What to call the revision of the latest rollout, and what to call the others.
function wordsFor(rollout) {
  if (rollout?.running) return ["target", "outgoing"];
  if (!rollout || rollout.stage === "done") return ["current", "other"];
  return rollout.rolling_back ? ["earlier", "abandoned"] : [rollout.stage, "earlier"]; // aborted, or failed
}

// Each is {revision, size, colour, words}. Colour 0 is for the revision that the group has, or is being brought to.
function revisionsOf({ members, rollout }) {
  const sizes = new Map(rollout?.running ? [[rollout.revision, 0]] : []);
  for (const { revision } of members) if (revision) sizes.set(revision, (sizes.get(revision) ?? 0) + 1);
  // With %index%, no two members share a revision, and equality says nothing.
  if (sizes.size > 2 && [...sizes.values()].every((size) => size < 2)) return null;
  let older = 0;
  return new Map(
    [...sizes].map(([revision, size]) => {
      const wanted = rollout ? revision === rollout.revision : sizes.size === 1;
      const words = wordsFor(rollout)[wanted ? 0 : 1];
      const isGreen = words === "target" || words === "current";
      return [revision, { size, words, colour: isGreen ? 0 : 1 + (older++ % (COLOURS - 1)) }];
    }),
  );
}

function moveFocus(event) {
  const tiles = [...event.currentTarget.children];
  const at = tiles.indexOf(event.target);
  const across = getComputedStyle(event.currentTarget).gridTemplateColumns.split(" ").length;
  const steps = {
    ArrowLeft: -1,
    ArrowRight: 1,
    ArrowUp: -across,
    ArrowDown: across,
    Home: -at,
    End: tiles.length - 1 - at,
  };
  if (!(event.key in steps)) return;
  event.preventDefault();
  tiles[at + steps[event.key]]?.focus();
}

export function memberTiles(stack) {
  let cursor, drawn;

  function describe(group) {
    const { members, path } = group;
    const [revisions, labelled] = [revisionsOf(group), members.length <= MOST_LABELLED];
    if (!members.some((member) => member.name === cursor)) cursor = members[0]?.name;
    const inGroup = resourceHref(stack, `${path}/`);

    function tile(member) {
      const { name, state, revision } = member;
      const words = `${name}: ${state}, revision ${short(revision)}${member.protected ? ", protected" : ""}`;
      return h(
        "a.tile",
        {
          key: name,
          class: `${state} revision-${revisions?.get(revision)?.colour ?? "own"}`,
          href: inGroup + encodeURIComponent(name),
          tabindex: name === cursor ? 0 : -1,
          title: state === "unhealthy" ? `${words}\n${member.status_reason}` : words,
          "aria-label": words,
          onfocus: () => (cursor = name),
        },
        labelled && [
          h("span.row.tight", null, h("b.grow.cut", null, name), member.protected && icon("lock"), icon(MARKS[state])),
          h("code", null, short(revision)),
          h("small", null, sentence(state)),
        ],
      );
    }

    const entry = (kind, ...words) => h("li", null, h("span.swatch", { class: kind }), words);
    const states = Object.keys(MARKS)
      .slice(1)
      .map((state) => [state, members.filter((one) => one.state === state).length]);
    return h(
      ".members",
      { key: "members" },
      h(
        ".tiles",
        { class: labelled ? null : "dense", role: "group", "aria-label": "Members", onkeydown: moveFocus },
        members.map(tile),
      ),
      h(
        "ul.legend",
        null,
        revisions
          ? [...revisions]
              .slice(0, 8)
              .map(([revision, { size, colour, words }]) =>
                entry(
                  `revision-${colour}`,
                  h("code", null, short(revision)),
                  ` ${words} revision, ${count(size, "member")}`,
                ),
              )
          : entry("revision-own", "Each member has a revision of its own"),
        states.map(([state, size]) => size > 0 && entry(state, `${number(size)} ${state}`)),
      ),
    );
  }

  // Thousands of tiles are described again only when something has changed.
  return (group) => {
    if (drawn?.group !== group || drawn.cursor !== cursor) drawn = { group, tiles: describe(group), cursor };
    return drawn.tiles;
  };
}
