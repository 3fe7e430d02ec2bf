// The part of a form that a create and an update share: a template, an environment, files and parameters.

import { h, redraw } from "../dom.js";
import { readText } from "../files.js";
import { field, icon } from "../widgets.js";
import { parameterFields } from "./parameter-fields.js";

const TYPING_MS = 400;

// `api` is the project's, or that of the stack to update. A `template` that stays as it is will not be sent.
export function requestForm(api) {
  const [fields, files] = [parameterFields(), []]; // a file is {name, text}
  const documents = { template: { text: "", original: "" }, environment: { text: "", original: "" } };
  let declared, unreadable, problem, typing;

  function sources() {
    const edited = Object.entries(documents).filter(([, one]) => one.text !== one.original);
    const given = Object.fromEntries(edited.map(([key, one]) => [key, one.text]));
    return given.template && documents.template.name ? { ...given, template_name: documents.template.name } : given;
  }

  async function readParameters() {
    clearTimeout(typing);
    const asked = JSON.stringify(sources());
    const answer = await api.send("POST", "/parameters", sources()).catch((error) => ({ error }));
    if (asked !== JSON.stringify(sources())) return;
    [declared, unreadable] = [answer.parameters ?? declared, answer.error?.message];
    redraw();
  }

  const chooser = (label, multiple, take) =>
    h("input", {
      type: "file",
      multiple,
      "aria-label": label,
      async onchange({ target }) {
        try {
          problem = null;
          for (const file of target.files) await take(file);
        } catch (error) {
          problem = error.message;
        }
        target.value = ""; // so that the same file can be chosen again, after it is corrected
        redraw();
      },
    });

  function editor(key, label, rows) {
    const one = documents[key];
    const oninput = ({ target }) => {
      [one.text, problem] = [target.value, null];
      clearTimeout(typing);
      typing = setTimeout(readParameters, TYPING_MS);
    };
    const take = async (file) => {
      Object.assign(one, { text: (await readText(file)).replaceAll("\r\n", "\n"), name: file.name });
      await readParameters();
    };
    return h(
      ".editor",
      { key },
      field(
        label,
        h("textarea", {
          value: one.text,
          required: key === "template",
          rows,
          wrap: "off",
          spellcheck: "false",
          oninput,
        }),
      ),
      h("label.button.small.chooser", null, "Open a file", chooser(`Open the ${key}'s file`, false, take)),
    );
  }

  async function attach(file) {
    const text = await readText(file, { mayBeBinary: true });
    const earlier = files.find((one) => one.chosenAs === file.name && one.name === file.name);
    if (earlier) earlier.text = text;
    else files.push({ key: crypto.getRandomValues(new Uint32Array(1))[0], chosenAs: file.name, name: file.name, text });
  }

  const attached = (one) =>
    h(
      ".row.tight",
      { key: one.key },
      h("input.grow", {
        value: one.name,
        required: true,
        "aria-label": `Name of ${one.chosenAs}`,
        oninput: ({ target }) => (one.name = target.value),
      }),
      h(
        "button.quiet",
        { type: "button", "aria-label": `Remove ${one.name}`, onclick: () => files.splice(files.indexOf(one), 1) },
        icon("bad"),
      ),
    );

  const sourceFields = () => [
    editor("template", "Template", 16),
    editor("environment", "Environment", 3),
    h(
      ".editor",
      { key: "files" },
      h(".field", null, "Files", files.map(attached)),
      h("label.button.small.chooser", null, "Add files", chooser("Add files", true, attach)),
      h("small.muted", null, "Nested templates and scripts. Name each as the template does, such as lib/server.yaml."),
    ),
  ];

  function body(parameters) {
    const twice = files.find((one, index) => files.findIndex(({ name }) => name === one.name) < index);
    if (twice) throw new Error(`Two files have the name ${twice.name}.`);
    const named = Object.fromEntries(files.map((one) => [one.name, one.text]));
    return { ...sources(), files: named, parameters: fields.values(declared ?? parameters) };
  }

  // A refusal is shown in the form, next to the text that it is about.
  async function submit(send, parameters = []) {
    try {
      problem = null;
      return await send(body(parameters));
    } catch (error) {
      problem = error.message;
      return null;
    }
  }

  return {
    sourceFields,
    submit,
    startFrom: (text) => Object.assign(documents.template, { text, original: text }),
    // `parameters` are the stack's own, which hold until the template or the environment is edited.
    parameterFields: (parameters = []) => fields.view(declared ?? parameters),
    problem: () =>
      (problem ?? unreadable) && h("p.callout.bad", { key: "problem", role: "alert" }, problem ?? unreadable),
    // Equal for as long as the same request would be sent.
    state: () => JSON.stringify([sources(), files, fields.edited()]),
  };
}
