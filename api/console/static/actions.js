// Buttons that change something: asking first, sending once, and saying what came of it.

import { h, redraw } from "./dom.js";
import { refresh } from "./polling.js";
import { go, place } from "./router.js";
import { session } from "./session.js";

const NOTICE_MS = 5000;
const [pending, notices] = [new Set(), new Map()]; // by button, so that none waits for another or hides its answer
let question;
let asks = 0; // each gets a dialog of its own

function notify(id, text, kind) {
  const notice = { text, kind };
  notices.set(id, notice);
  if (kind !== "bad") setTimeout(() => notices.get(id) === notice && (notices.delete(id), redraw()), NOTICE_MS);
}

async function perform(id, send) {
  if (pending.has(id)) return;
  const from = place();
  pending.add(id);
  notices.delete(id);
  try {
    const { text, href } = (await send()) ?? {};
    if (text) notify(id, text, "good");
    if (href && place() === from) go(href);
    redraw();
    await refresh(); // until then the button may offer what is already done
  } catch (error) {
    notify(id, error.message, "bad");
    refresh();
  }
  pending.delete(id);
  redraw();
}

// `send` may resolve to {text, href}: what to tell the user, and where to lead them.
// With `ask`, as {title, text, items, choices: [[label, class, send]]}, the choice is made in a dialog.
// `refusal` says why the button is disabled, and `about` tells it from others with the same label.
export function action(label, { send, ask, refusal, about, ...props }) {
  const id = JSON.stringify([place(), [label].flat().at(-1), about]);
  const why = session.read_only ? "A reader may only look." : refusal;
  const asked = ask && JSON.stringify([id, ask.title, ask.text, ask.items]);
  if (asked && asked === question?.asked && !why) question = { ...question, ask, isOffered: true };

  function onclick({ currentTarget }) {
    if (ask) question = { id, asked, ask, key: ++asks };
    else if (props.type !== "submit" || currentTarget.form.reportValidity()) perform(id, send);
  }

  const state = { title: why || props.title, disabled: Boolean(why) || pending.has(id) };
  return h("button", { type: "button", ...props, ...state, onclick }, label);
}

function dialog({ id, key, ask: { title, text, items = [], choices } }) {
  const close = (event) => event.target.closest("dialog").close();
  const onclose = () => question?.key === key && (question = null);
  return h(
    "dialog",
    { key, "aria-labelledby": "question", mounted: (it) => it.showModal(), onclose },
    h("h2", { id: "question" }, title),
    h("p", null, text),
    items.length > 0 &&
      h(
        "ul.items",
        null,
        items.map((item) => h("li", null, item)),
      ),
    h(
      ".row.end.wraps",
      null,
      h("button", { onclick: close }, "Cancel"),
      choices.map(([label, kind, send]) =>
        h("button", { class: kind, onclick: (event) => (close(event), perform(id, send)) }, label),
      ),
    ),
  );
}

export const forgetNotices = () => notices.clear();

// Call it after the page is described. A dialog lasts only while its button is there, enabled, and asks the same.
export function overlays() {
  question = question?.isOffered ? { ...question, isOffered: false } : null;
  const notice = ([id, { text, kind }]) =>
    h(
      ".notice",
      { key: id, class: kind },
      h("span", null, text),
      h("button.quiet", { onclick: () => notices.delete(id) }, "Dismiss"),
    );
  return [question && dialog(question), h(".notices", { role: "status" }, [...notices].map(notice))];
}
