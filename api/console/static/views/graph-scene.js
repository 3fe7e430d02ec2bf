// The graph's boxes and edges. Only what is in sight is in the document, so its size does not matter.

import { h } from "../dom.js";
import { statusWords, tone } from "../format.js";
import { NODE, edgePath } from "../layout.js";
import { stackHref } from "../router.js";
import { icon } from "../widgets.js";

const MOST_EDGES = 400;
const SIGHT_STEP = 240;

export const isCrowded = (layout) => layout.edges > MOST_EDGES;

function box(node, { resources, cursor, chosen, isDim, select }) {
  const { name, type, status, nested } = resources.get(node.name);
  const classes = [tone(status), nested && "nested", node === chosen && "chosen", isDim(node) && "dim"];
  return h(
    ".node",
    { key: name, class: classes.filter(Boolean).join(" "), style: { left: `${node.x}px`, top: `${node.y}px` } },
    h(
      "button",
      {
        tabindex: name === cursor ? 0 : -1,
        title: `${name}\n${type}\n${statusWords(status)}`,
        "aria-label": `${name}, ${type}, ${statusWords(status)}`,
        onclick: () => select(name),
      },
      h("span.mark", null, icon(tone(status))),
      h("span.words", null, h("b.cut", null, name), h("small.cut", null, type.replace(/^(OS|AWS|Stoker)::|^.*\//, ""))),
    ),
    nested &&
      h("a", { href: stackHref(nested), tabindex: -1, title: "Open", "aria-label": `Open ${name}` }, icon("into")),
  );
}

// In whole steps, so that most frames of a scroll change nothing.
function sight({ viewport, zoom }) {
  const stepped = (scrolled) => (Math.floor(scrolled / zoom / SIGHT_STEP) - 0.5) * SIGHT_STEP;
  const [left, top] = [stepped(viewport.scrollLeft), stepped(viewport.scrollTop)];
  const [right, bottom] = [left + innerWidth / zoom + 2 * SIGHT_STEP, top + innerHeight / zoom + SIGHT_STEP];
  return ({ x, y }) => x + NODE.width > left && x < right && y + NODE.height > top && y < bottom;
}

export function scene(graph) {
  const { layout, cursor, chosen } = graph;
  const inSight = sight(graph);
  const shown = layout.nodes.filter((node) => inSight(node) || node.name === cursor);
  const into = (node) => node.requires.map((from) => [from, node]);
  const outOf = (node) => node.dependents.map((to) => [node, to]);
  const edges = isCrowded(layout)
    ? shown.flatMap(into).filter((ends) => ends.every(inSight))
    : layout.nodes.flatMap(into);
  const lines = (some) =>
    some
      .slice(0, MOST_EDGES)
      .map((ends) => edgePath(...ends))
      .join("");
  return [
    h(
      "svg.edges",
      { "aria-hidden": true },
      h("path", { d: lines(edges) }),
      chosen && h("path.chosen", { d: lines([...into(chosen), ...outOf(chosen)]) }),
    ),
    shown.map((node) => box(node, graph)),
  ];
}
