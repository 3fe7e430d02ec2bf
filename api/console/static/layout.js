// Places a dependency graph from left to right: a resource stands right of all that it requires.

export const NODE = { width: 216, height: 56 };
const GAP = { layer: 64, column: 16, row: 18 };
const MARGIN = 32;
const byName = new Intl.Collator(undefined, { numeric: true }).compare;

function layersOf(nodes) {
  const waiting = new Map(nodes.map((node) => [node, node.requires.length]));
  const layers = [];
  let ready = nodes.filter((node) => !node.requires.length);
  while (waiting.size) {
    // Rows from different updates can require each other.
    if (!ready.length) ready = [waiting.keys().next().value];
    layers.push(ready);
    for (const node of ready) waiting.delete(node);
    ready = ready.flatMap((node) =>
      node.dependents.filter((next) => waiting.has(next) && waiting.set(next, waiting.get(next) - 1).get(next) === 0),
    );
  }
  return layers;
}

// A resource that requires nothing moves up to its first dependent, so that its edge passes behind no other.
function tightened(layers) {
  layers.forEach((layer, depth) => layer.forEach((node) => (node.depth = depth)));
  const result = layers.map(() => []);
  for (const node of layers.flat()) {
    const first = node.dependents.reduce((least, next) => Math.min(least, next.depth), Infinity);
    result[!node.requires.length && node.dependents.length ? first - 1 : node.depth].push(node);
  }
  return result.filter((layer) => layer.length);
}

function sortByNeighbours(layer, side) {
  const middle = (node) => {
    const placed = node[side].filter((other) => other.rank !== undefined);
    return placed.length ? placed.reduce((sum, other) => sum + other.rank, 0) / placed.length : (node.rank ?? 0);
  };
  const wanted = new Map(layer.map((node) => [node, middle(node)]));
  layer.sort((one, other) => wanted.get(one) - wanted.get(other));
  layer.forEach((node, index) => (node.rank = index - (layer.length - 1) / 2));
}

// Gives {nodes, byName, columns, edges (a count), width, height}. A node has x, y, column, row, requires and dependents.
export function layOut(resources) {
  const nodes = resources.map(({ name }) => ({ name, dependents: [] }));
  const named = new Map(nodes.map((node) => [node.name, node]));
  nodes.forEach((node, index) => {
    node.requires = resources[index].requires.map((name) => named.get(name));
    for (const other of node.requires) other.dependents.push(node);
  });
  const layers = tightened(layersOf(nodes));
  for (const layer of layers)
    sortByNeighbours(
      layer.sort((one, other) => byName(one.name, other.name)),
      "requires",
    );
  for (const layer of layers.toReversed()) sortByNeighbours(layer, "dependents");
  for (const layer of layers) sortByNeighbours(layer, "requires");

  // A crowded layer folds into several columns.
  const most = Math.max(8, Math.ceil(Math.sqrt(2 * nodes.length)));
  const rows = layers.reduce((tallest, layer) => Math.max(tallest, Math.min(most, layer.length)), 0);
  const [pitch, columns] = [NODE.height + GAP.row, []];
  let x = MARGIN;
  for (const layer of layers) {
    const top = MARGIN + (rows > 12 ? 0 : ((rows - Math.min(most, layer.length)) * pitch) / 2);
    for (let start = 0; start < layer.length; start += most) {
      const column = layer.slice(start, start + most);
      column.forEach((node, row) => Object.assign(node, { x, y: top + row * pitch, column: columns.length, row }));
      columns.push(column);
      x += NODE.width + GAP.column;
    }
    x += GAP.layer - GAP.column;
  }
  const edges = nodes.reduce((sum, node) => sum + node.requires.length, 0);
  const size = { width: x - GAP.layer + MARGIN, height: rows * pitch - GAP.row + 2 * MARGIN };
  return { nodes: columns.flat(), byName: named, columns, edges, ...size };
}

// The node that an arrow key leads to. Sideways, it follows an edge if there is one.
export function neighbour({ columns }, node, key) {
  const nearest = (nodes) =>
    nodes?.reduce((best, one) => (Math.abs(one.y - node.y) < Math.abs(best.y - node.y) ? one : best));
  const sideways = (linked, step) => nearest(linked.length ? linked : columns[node.column + step]);
  if (key === "ArrowUp") return columns[node.column][node.row - 1] ?? columns[node.column - 1]?.at(-1);
  if (key === "ArrowDown") return columns[node.column][node.row + 1] ?? columns[node.column + 1]?.[0];
  if (key === "ArrowLeft") return sideways(node.requires, -1);
  if (key === "ArrowRight") return sideways(node.dependents, 1);
  if (key === "Home") return columns[0][0];
  if (key === "End") return columns.at(-1).at(-1);
  return undefined;
}

export function edgePath(from, to) {
  const [x1, y1, x2, y2] = [from.x + NODE.width, from.y + NODE.height / 2, to.x - 2, to.y + NODE.height / 2];
  // Between neighbours it bends in the gap. A longer edge runs between two rows, where it is not hidden.
  const head = "m-6 -4l6 4l-6 4";
  if (x2 - x1 <= GAP.layer) return `M${x1} ${y1}C${x1 + 34} ${y1} ${x2 - 38} ${y2} ${x2} ${y2}${head}`;
  const lane = y1 + ((y2 < y1 ? -1 : 1) * (NODE.height + GAP.row)) / 2;
  const [left, right] = [x1 + GAP.layer - 8, x2 - GAP.layer + 8];
  const out = `M${x1} ${y1}C${x1 + 28} ${y1} ${left - 28} ${lane} ${left} ${lane}`;
  return `${out}H${right}C${right + 28} ${lane} ${x2 - 34} ${y2} ${x2} ${y2}${head}`;
}
