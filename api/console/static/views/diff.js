// A value before and after, line by line.

import { h } from "../dom.js";
import { count, valueText } from "../format.js";

const CONTEXT = 2;
const MOST_CELLS = 16_000_000;

// Gives [sign, line] pairs.
function compare(before, after) {
  const shorter = Math.min(before.length, after.length);
  let [head, tail] = [0, 0];
  while (head < shorter && before[head] === after[head]) head++;
  while (head + tail < shorter && before.at(-1 - tail) === after.at(-1 - tail)) tail++;
  const kept = (lines) => lines.map((one) => [" ", one]);
  const middle = (lines) => lines.slice(head, lines.length - tail);
  return kept(before.slice(0, head)).concat(
    align(middle(before), middle(after)),
    kept(before.slice(before.length - tail)),
  );
}

// By the longest common subsequence. Texts too long for that are shown whole.
function align(before, after) {
  if (before.length * after.length > MOST_CELLS)
    return [...before.map((one) => ["-", one]), ...after.map((one) => ["+", one])];
  const common = Array.from({ length: before.length + 1 }, () => new Uint16Array(after.length + 1));
  for (let i = before.length - 1; i >= 0; i--) {
    for (let j = after.length - 1; j >= 0; j--) {
      common[i][j] = before[i] === after[j] ? common[i + 1][j + 1] + 1 : Math.max(common[i + 1][j], common[i][j + 1]);
    }
  }
  const lines = [];
  for (let i = 0, j = 0; i < before.length || j < after.length;) {
    if (before[i] === after[j]) lines.push([" ", before[(j++, i++)]]);
    else if (j === after.length || (i < before.length && common[i + 1][j] >= common[i][j + 1]))
      lines.push(["-", before[i++]]);
    else lines.push(["+", after[j++]]);
  }
  return lines;
}

function folded(lines) {
  const near = (at) => lines.slice(Math.max(0, at - CONTEXT), at + CONTEXT + 1).some(([sign]) => sign !== " ");
  const shown = [];
  lines.forEach((line, at) => {
    if (near(at)) shown.push(line);
    else if (shown.at(-1)?.[0] === "…") shown.at(-1)[1]++;
    else shown.push(["…", 1]);
  });
  return shown;
}

const linesOf = (value) => (value === null ? [] : valueText(value).split("\n"));

export function textDifference(before, after) {
  let lines = compare(linesOf(before), linesOf(after));
  // A newline that ends both texts is not one more line.
  if (lines.length > 1 && lines.at(-1).join("") === " ") lines.pop();
  // Two secrets, masked, look the same.
  if (lines.every(([sign]) => sign === " "))
    lines = [
      ["-", JSON.stringify(before)],
      ["+", JSON.stringify(after)],
    ];
  const line = ([sign, text]) =>
    sign === "…"
      ? h("span.skipped", null, count(text, "unchanged line"))
      : h({ "-": "del", "+": "ins", " ": "span" }[sign], null, text);
  return h("pre.lines", null, folded(lines).map(line));
}

export const difference = (name, before, after, ...notes) =>
  h(".difference", null, h(".property", null, h("code", null, name), notes), textDifference(before, after));
