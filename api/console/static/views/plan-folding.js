// Saying a plan in few words: members that change alike, and batches that go alike, are each shown once.

const MOST_NAMED = 5;
const FACTS = ["type", "change", "at_least", "cause", "error", "contents_known", "destroys_data", "deletes_first"];

// "0–997, 999", "(new 1)–(new 3)", or "a, b, c and 12 more".
export function nameList(names) {
  const numberIn = (name) => Number(/^(?:\(new )?(0|[1-9]\d{0,8})\)?$/.exec(name)?.[1]);
  const runs = [];
  for (const name of names.toSorted(new Intl.Collator("en", { numeric: true }).compare)) {
    const last = runs.at(-1)?.at(-1);
    if (last && numberIn(last) + 1 === numberIn(name) && last.endsWith(")") === name.endsWith(")"))
      runs.at(-1).push(name);
    else runs.push([name]);
  }
  const words = runs.slice(0, MOST_NAMED).map((run) => (run.length > 1 ? `${run[0]}–${run.at(-1)}` : run[0]));
  const rest = runs.slice(MOST_NAMED).flat().length;
  return words.join(", ") + (rest ? ` and ${rest} more` : "");
}

const isGroup = (entry) => entry.batches.length > 0 || entry.type.endsWith("Group");
const shapeOf = (entry) => [
  FACTS.map((key) => entry[key]),
  [entry.batches, entry.next_firings, entry.change === "import" && entry.physical_id],
  entry.properties.map((one) => [one.name, one.certain, one.forces_replacement]),
];

// Gives lists of like entries, each with the `member` that it is in and its `pattern`, such as web/*/server.
// An entry comes after the one that holds it.
export function foldMembers(entries) {
  const latest = new Map();
  const placed = entries.map((entry) => {
    const cut = entry.path.lastIndexOf("/");
    const [parent, name] = [cut < 0 ? null : latest.get(entry.path.slice(0, cut)), entry.path.slice(cut + 1)];
    let place = { pattern: entry.path, member: "" };
    if (parent && isGroup(parent))
      place = { pattern: `${parent.pattern}/*`, member: parent.member ? `${parent.member}/${name}` : name };
    else if (parent) place = { pattern: `${parent.pattern}/${name}`, member: parent.member };
    latest.set(entry.path, { ...entry, ...place });
    return latest.get(entry.path);
  });
  const kindOf = (one, index) => (one.member ? JSON.stringify([one.pattern, shapeOf(one)]) : index);
  return [...Map.groupBy(placed, kindOf).values()];
}

const rhythmOf = (one) =>
  JSON.stringify([one.change.length, one.add.length, one.remove.length, one.pause_seconds, one.bake_seconds]);

// Gives {first, batches}, where `first` counts from 1. A batch that follows a checkpoint stands alone.
export function foldBatches(batches) {
  const runs = [];
  batches.forEach((one, index) => {
    const like = runs.at(-1)?.batches[0];
    if (like && !like.checkpoint && !one.checkpoint && rhythmOf(like) === rhythmOf(one)) runs.at(-1).batches.push(one);
    else runs.push({ first: index + 1, batches: [one] });
  });
  return runs;
}
