// The small parts that views share.

import { h } from "./dom.js";
import { date, number, relative, sentence, statusWords, tone, valueText } from "./format.js";

const ICONS = {
  good: "M3.5 8.5l3 3 6-7",
  bad: "M4.5 4.5l7 7m0-7l-7 7",
  busy: "M8 2.5a5.5 5.5 0 1 1-5.5 5.5",
  warn: "M8 3.5v5.5m0 3.3v.2",
  idle: "M4.5 8h7",
  pause: "M5.5 3.5v9m5-9v9",
  play: "M5 3.3v9.4l7.5-4.7z",
  undo: "M6 3L3 6l3 3M3 6h6.5a3.5 3.5 0 0 1 0 7H7",
  lock: "M3.5 7.5h9v6h-9zm2 0V5a2.5 2.5 0 0 1 5 0v2.5",
  into: "M6 3.5l4.5 4.5L6 12.5",
  out: "M6.5 3.5h-3v9h9v-3M9.5 2.5h4v4m0-4L8 8",
  theme: "M8 2.5a5.5 5.5 0 1 0 0 11a5.5 5.5 0 0 0 0-11v11M8 5.5h4.5M8 8h5.5M8 10.5h4.5",
  plus: "M3.5 8h9M8 3.5v9",
};

export const icon = (name) =>
  h("svg.icon", { class: `icon-${name}`, viewBox: "0 0 16 16", "aria-hidden": true }, h("path", { d: ICONS[name] }));

export const badge = (kind, text, mark = kind) => h("span.badge", { class: kind }, mark && icon(mark), text);
export const statusBadge = (status) => badge(tone(status), statusWords(status));
const HEALTH = { failed: "bad", gone: "bad", "in transition": "busy", unknown: "warn" };
export const healthBadge = (health) => badge(HEALTH[health], sentence(health), null);
export const when = (time) => (time ? h("time", { title: date(time) }, relative(time)) : h("span.muted", null, "–"));
export const value = (given) =>
  h(
    "pre.value",
    { class: given?.constructor === Object || Array.isArray(given) ? "compound" : null },
    valueText(given),
  );
export const empty = (title, ...text) => h(".empty", null, h("h2", null, title), h("p", null, text));
export const field = (label, control) => h("label.field", null, h("span", null, label), control);

export const facts = (pairs) =>
  h(
    "dl.facts",
    null,
    pairs.filter(Boolean).map(([name, shown]) => [h("dt", null, name), h("dd", null, shown)]),
  );

export const search = (label, text, oninput, more) =>
  h("input.search", {
    type: "search",
    placeholder: label,
    "aria-label": label,
    value: text,
    oninput: (event) => oninput(event.target.value),
    ...more,
  });

export const toggle = (label, checked, onchange) =>
  h(
    "label.row.tight",
    null,
    h("input", { type: "checkbox", checked, onchange: (event) => onchange(event.target.checked) }),
    label,
  );

// A status is found by the words on its badge, and by Heat's name for it.
export const matches = (text, status, ...fields) =>
  [status, statusWords(status), ...fields].some((one) => one?.toLowerCase().includes(text.trim().toLowerCase()));

// `rows` are [key, ...cells].
export const table = (headings, rows) =>
  h(
    ".card.scrolls",
    null,
    h(
      "table",
      null,
      h(
        "thead",
        null,
        h(
          "tr",
          null,
          headings.map((text) => h("th", { scope: "col" }, text)),
        ),
      ),
      h(
        "tbody",
        null,
        rows.map(([key, ...cells]) =>
          h(
            "tr",
            { key },
            cells.map((cell, index) => h("td", { "data-heading": headings[index] }, cell)),
          ),
        ),
      ),
    ),
  );

// Shows a long list a page at a time.
export function pager(size = 100) {
  let limit = size;
  return {
    some: (items) => items.slice(0, limit),
    more: (items) =>
      items.length > limit &&
      h("button.more", { onclick: () => (limit += size) }, `Show more (${number(items.length - limit)} left)`),
  };
}

// `parts` are [class, count].
export const meter = (parts, label) =>
  h(
    ".meter",
    { role: "img", "aria-label": label },
    parts.map(([kind, size]) => size > 0 && h("span", { key: kind, class: kind, style: { "flex-grow": size } })),
  );
