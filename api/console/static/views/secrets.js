// Values that the server masks. One is fetched only when it is asked for, and is forgotten with its view.

import { action } from "../actions.js";
import { h } from "../dom.js";
import { session } from "../session.js";
import { value } from "../widgets.js";

export const MASK = "******";

export function secrets(fetchOne) {
  const shown = new Map();

  async function show(name) {
    shown.set(name, await fetchOne(name));
  }

  // What is shown follows the stack. One that has gone, or cannot be read, is masked again.
  const load = () =>
    Promise.all(
      [...shown.keys()].map((name) =>
        fetchOne(name).then(
          (found) => shown.has(name) && shown.set(name, found),
          () => shown.delete(name),
        ),
      ),
    );

  function view(name, given) {
    if (given !== MASK || session.read_only) return value(given);
    const toggle = shown.has(name)
      ? h("button.small", { "aria-label": `Hide ${name}`, onclick: () => shown.delete(name) }, "Hide")
      : action("Show", { class: "small", "aria-label": `Show ${name}`, about: name, send: () => show(name) });
    return h(".secret", null, value(shown.has(name) ? shown.get(name) : given), toggle);
  }

  return { load, view };
}
