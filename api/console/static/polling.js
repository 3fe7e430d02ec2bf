// One loop keeps the page fresh. It rests while the tab is hidden, and for longer after a slow answer.

import { redraw } from "./dom.js";

const PERIOD_MS = 1000;
const LONGEST_REST_MS = 15_000;
let load, timer;
let round = 0;

export function poll(loader) {
  load = loader;
  document.addEventListener("visibilitychange", () => document.hidden || refresh());
  refresh();
}

export async function refresh() {
  clearTimeout(timer);
  const [mine, began] = [++round, performance.now()];
  try {
    await load();
  } finally {
    if (mine === round && !document.hidden) {
      timer = setTimeout(refresh, Math.min(LONGEST_REST_MS, Math.max(PERIOD_MS, 3 * (performance.now() - began))));
    }
    redraw();
  }
}
