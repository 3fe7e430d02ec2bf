// Chooses the page for the address, and draws the frame round it.
// A page is {load, view}: `load` is awaited every second, and `view` describes what it has.

import { forgetNotices, overlays } from "./actions.js";
import { isSlow, loginMethod, projectApi, token } from "./api.js";
import { h, mount, redraw } from "./dom.js";
import { poll, refresh } from "./polling.js";
import { go, lastProject, projectHref, route } from "./router.js";
import { enter, leave, session } from "./session.js";
import { createPage } from "./views/create.js";
import { schedulesPage } from "./views/schedules.js";
import { signInPage } from "./views/sign-in.js";
import { stackPage } from "./views/stack.js";
import { stacksPage } from "./views/stacks.js";
import { empty, icon } from "./widgets.js";

const PAGES = { stacks: stacksPage, schedules: schedulesPage, create: createPage, stack: stackPage };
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
    signIn = null;
    const key = JSON.stringify([at.project, at.page, at.stack]);
    if (key !== pageKey) [page, pageKey, trouble] = [PAGES[at.page](projectApi(at.project), at.stack), key, null];
    if (session.project !== at.project) await enter(at.project);
    await page.load();
    trouble = null;
  } catch (error) {
    if (error.status === 401) signOut("The token is no longer valid.");
    else if (at.project === route().project) trouble = error;
  }
}

function signOut(problem) {
  if (!token.get()) return; // a request that was on its way has been refused
  leave();
  forgetNotices();
  [page, pageKey, trouble, signIn] = [null, null, null, signInPage(problem)];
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
    session.auth !== "none" && h("button.quiet", { onclick: () => signOut() }, "Sign out"),
  );
}

function refusedProject() {
  const [{ project }, last] = [route(), lastProject()];
  return empty(
    `The project ${project} cannot be opened`,
    `${trouble.message} `,
    last && last !== project ? [h("a", { href: projectHref(last) }, `Go back to ${last}`), ", or name"] : "Name",
    " another project above.",
  );
}

function banner() {
  const isPassing = trouble?.status === 0 || trouble?.status === 429 || trouble?.status >= 500;
  const text = trouble
    ? trouble.message + (isPassing ? " Trying again…" : "")
    : isSlow() && "Stoker is slow to answer, so this page may be out of date. Still waiting…";
  return text && h(".trouble", { key: Boolean(trouble), role: trouble ? "alert" : "status" }, text);
}

function view() {
  if (signIn) return [banner(), signIn.view(), overlays()];
  const isRefused = [400, 403, 404].includes(trouble?.status) && session.project !== route().project;
  return [
    session.auth && header(),
    !isRefused && banner(),
    h("main", { key: pageKey, tabindex: -1 }, isRefused ? refusedProject() : page?.view()),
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
