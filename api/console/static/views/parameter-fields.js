// A field for each parameter. Only what was edited is sent, so a hidden one keeps its value and never gets its mask.

import { h } from "../dom.js";
import { count } from "../format.js";
import { field } from "../widgets.js";

export function parameterFields() {
  const edits = new Map();

  function control({ name, hidden, required, value }) {
    const text = edits.get(name) ?? value ?? "";
    const edit = (typed) => (typed === (value ?? "") ? edits.delete(name) : edits.set(name, typed));

    // An input drops line breaks, which would spoil a key or a script.
    function onpaste(event) {
      const pasted = event.clipboardData.getData("text").replaceAll("\r\n", "\n");
      if (!pasted.trimEnd().includes("\n")) return;
      event.preventDefault();
      edit(text.slice(0, event.target.selectionStart) + pasted + text.slice(event.target.selectionEnd));
    }

    const props = {
      value: text,
      class: edits.has(name) ? "edited" : null,
      placeholder: required ? "Required" : value === null ? "Leave empty to keep its value" : null,
      spellcheck: "false",
      oninput: (event) => edit(event.target.value),
    };
    if (hidden && text.includes("\n")) {
      const lines = count(text.trimEnd().split("\n").length, "line");
      return h("button", { type: "button", onclick: () => edits.delete(name) }, `Clear the ${lines} pasted`);
    }
    if (hidden) return h("input", { ...props, type: "password", autocomplete: "new-password", onpaste });
    if (`${value}${text}`.includes("\n")) return h("textarea", { ...props, rows: 4 });
    return h("input", { ...props, autocomplete: "off", onpaste });
  }

  const view = (parameters) =>
    parameters.map((one) =>
      h(
        "div",
        { key: `parameter ${one.name}` },
        field(one.name, control(one)),
        h("small.muted", null, one.description),
      ),
    );
  const values = (parameters) =>
    Object.fromEntries([...edits].filter(([name]) => parameters.some((one) => one.name === name)));

  return { view, values, edited: () => [...edits] };
}
