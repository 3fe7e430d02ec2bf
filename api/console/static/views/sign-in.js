import { h, redraw } from "../dom.js";
import { refresh } from "../polling.js";
import { go, projectHref, route } from "../router.js";
import { enter, session } from "../session.js";
import { field } from "../widgets.js";

const HINTS = {
  token: ["Paste the token from the file that ", h("code", null, "stoker up"), " names, or one made for you."],
  keystone: ["Paste the id and the project_id that ", h("code", null, "openstack token issue"), " prints."],
};

const REFUSALS = {
  401: () => "That token is not valid, or no longer.",
  403: (project, why) => `That token cannot open the project ${project}. ${why}`,
};

export function signInPage(problem) {
  const keystone = session.auth === "keystone";
  let isAsking = false;

  async function submit(event) {
    event.preventDefault();
    const [secret, project] = ["token", "project"].map((id) => document.getElementById(id).value.trim());
    if (!/^[!-~]+$/.test(secret)) {
      problem = "A token is printable ASCII, with no spaces.";
      return;
    }
    [isAsking, problem] = [true, null];
    try {
      await enter(project, secret);
      if (project !== route().project) go(projectHref(project));
      refresh();
    } catch (error) {
      problem = REFUSALS[error.status]?.(project, error.message) ?? error.message;
    }
    isAsking = false;
    redraw();
  }

  const project = keystone && route().project === "default" ? "" : route().project;
  const view = () =>
    h(
      "main.sign-in",
      { key: "sign-in" },
      h(
        "form.card",
        { onsubmit: submit },
        h("img", { src: "icon.svg", alt: "" }),
        h("h1", null, "Sign in to Stoker"),
        h("p.muted", null, HINTS[session.auth]),
        field(
          keystone ? "Keystone token" : "Token",
          h("input", {
            id: "token",
            type: "password",
            required: true,
            autocomplete: "off",
            mounted: (it) => it.focus(),
          }),
        ),
        field(keystone ? "Project id" : "Project", h("input", { id: "project", required: true, value: project })),
        problem && h("p.callout.bad", { role: "alert" }, problem),
        h("button.primary", { disabled: isAsking }, isAsking ? "Signing in…" : "Sign in"),
        h("small.muted", null, "The token is kept in this tab only, until you close it."),
      ),
    );
  return { view };
}
