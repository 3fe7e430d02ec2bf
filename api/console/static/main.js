// Chooses the page for the address, and draws the frame round it.
// A page is {load, view}: `load` is awaited every second, and `view` describes what it has.

import { overlays } from "./actions.js";
import { loginMethod, projectApi, token } from "./api.js";
import { h, mount, redraw } from "./dom.js";
import { poll, refresh } from "./polling.js";
import { go, projectHref, route } from "./router.js";
import { enter, leave, session } from "./session.js";
import { schedulesPage } from "./views/schedules.js";
import { signInPage } from "./views/sign-in.js";
import { stackPage } from "./views/stack.js";
import { stacksPage } from "./views/stacks.js";
import { icon } from "./widgets.js";

const PAGES = { stacks: stacksPage, schedules: schedulesPage, stack: stackPage };
let page, pageKey, trouble, signIn;

async function load() {
  const at = route();
  try {
    session.auth ??= await loginMethod();
    if (session.auth !== "none" && !token.get()) {
      [page, pageKey, trouble] = [];
      signIn ??= signInPage();
      return;
    }
    const key = JSON.stringify([at.project, at.page, at.stack]);
    if (key !== pageKey) [page, pageKey] = [PAGES[at.page](projectApi(at.project), at.stack), key];
    if (session.project !== at.project) await enter(at.project);
    signIn = null;
    await page.load();
    trouble = null;
  } catch (error) {
    trouble = error;
    if (error.status === 401 || (error.status === 403 && !session.project && session.auth !== "none")) {
      leave();
      signIn = signInPage(error.status === 401 ? "That token is not valid, or no longer." : error.message);
    }
  }
}

function switchTheme() {
  const now = document.documentElement.dataset.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches && "dark");
  document.documentElement.dataset.theme = localStorage["stoker.theme"] = now === "dark" ? "light" : "dark";
}

function header() {
  const at = route();
  const link = (text, href, current) => h("a", { href, "aria-current": current ? "page" : null }, text);
  const switchProject = (event) => event.target.value.trim() && go(projectHref(event.target.value.trim()));
  return h(
    "header.top",
    null,
    h("button.skip", { onclick: () => document.querySelector("main").focus() }, "Skip to the content"),
    h("a.brand", { href: projectHref() }, h("img", { src: "icon.svg", alt: "" }), "Stoker"),
    h(
      "nav",
      { "aria-label": "Project" },
      link("Stacks", projectHref(), at.page !== "schedules"),
      link("Schedules", projectHref(at.project, "schedules"), at.page === "schedules"),
      session.flower_url && h("a", { href: session.flower_url, target: "_blank" }, "Flower", icon("out")),
    ),
    h(
      "label.project",
      null,
      "Project",
      h("input", { value: at.project, spellcheck: "false", onchange: switchProject }),
    ),
    session.read_only && h("span.badge.idle", null, "Read only"),
    h("button.quiet", { "aria-label": "Switch between light and dark", onclick: switchTheme }, icon("theme")),
    session.auth !== "none" && h("button.quiet", { onclick: () => (leave(), refresh()) }, "Sign out"),
  );
}

function view() {
  if (signIn) return signIn.view();
  return [
    session.auth && header(),
    trouble &&
      h(
        ".trouble",
        { role: "alert" },
        trouble.message,
        (trouble.status === 0 || trouble.status >= 500) && " Trying again…",
      ),
    h("main", { key: pageKey, tabindex: -1 }, page?.view()),
    overlays(),
  ];
}

addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target.closest("input, textarea, select, dialog")) return;
  event.preventDefault();
  document.querySelector("input.search")?.focus();
});
addEventListener("hashchange", () => (refresh(), redraw()));
if (localStorage["stoker.theme"]) document.documentElement.dataset.theme = localStorage["stoker.theme"];
mount(document.getElementById("app"), view);
poll(load);
