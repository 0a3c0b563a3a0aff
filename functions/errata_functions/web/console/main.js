// The console's frame: signing in, the menu, and which view the address names.

import { drafts } from "../common/api.js";
import { parseMarkdownWith } from "../common/text.js";
import { button, clearToast, failure, fill, focusOn, h, icon, loading, notice, settle } from "../common/ui.js";
import { api, brand, finishSignIn, identify, may, signedInAs, signInPage, spacePicker, token } from "./session.js";

// #/name?a=b shows name.js, whose `view({a: "b"})` gives the page. A view is fetched when it is first opened.
// A row holds the name, the label, the icon and, if viewers may not open it, the least role that may.
const MENU = [
  ["overview", "Overview", "chart"],
  ["review", "Review queue", "inbox"],
  ["down-voted", "Down-voted", "down"],
  ["gaps", "Gaps", "gap", "reviewer"],
  ["contradictions", "Contradictions", "fork"],
  ["corrections", "Corrections", "shield"],
  ["cache", "Cached answers", "clock"],
  ["memos", "Memos", "note"],
  ["try", "Try a question", "search"],
  ["check", "Check the model", "check", "reviewer"],
  ["transfer", "Import and export", "swap"],
  ["keys", "Keys", "key", "admin"],
  ["people", "People", "person", "admin"],
  ["webhooks", "Webhooks", "send", "admin"],
  ["audit", "Audit log", "list", "admin"],
  ["erase", "Erase a user", "cross", "admin"],
  ["upkeep", "Upkeep", "sliders"],
];
const INSIDE = new Map([["correction", "corrections"]]);
const COUNTED = 50;

const app = document.getElementById("app");
const waiting = h("span.count");
const links = new Map(MENU.map(([name, label, symbol]) => [name, h("a", { href: `#/${name}` }, icon(symbol), label)]));
links.get("review").append(waiting);
let main;
let visits = 0;

async function start(explanation) {
  if (!token.get()) {
    main = null;
    document.title = "Sign in · Errata";
    fill(app, signInPage(explanation, start)).querySelector("input").focus();
    return;
  }
  try {
    await identify();
  } catch (error) {
    if (token.get()) fill(app, h("main.gate", failure(error, start)));
    return;
  }
  for (const [name, , , role = "viewer"] of MENU) links.get(name).hidden = !may(role);
  main = h("main");
  const skip = button("Skip to content", () => focusOn(main), { look: "skip" });
  fill(app, h("div.frame", sidebar(skip), main));
  show();
}

function sidebar(skip) {
  const toggle = button("Menu", () => setMenu(toggle.ariaExpanded !== "true"), { look: "menu-toggle", "aria-expanded": "false" });
  const ways = h("div.leave.row", h("a.button.quiet.small", { href: "./" }, "Chat page"), button("Sign out", leave, { look: "quiet small" }));
  const menu = h("nav", { "aria-label": "Console", onclick: follow }, [...links.values()]);
  return h("header.sidebar", skip, h("div.spread", brand(), toggle), h("div.menu", spacePicker(changeSpace), menu, h("p.hint.signed-in", signedInAs()), ways));
}

/** The link to the page that is open loads it afresh. */
function follow({ target }) {
  setMenu(false);
  if (target.closest("a")?.hash === location.hash) show();
}

function setMenu(open) {
  app.querySelector(".menu-toggle").setAttribute("aria-expanded", open);
}

function changeSpace() {
  // One entry's page means nothing in another space.
  history.replaceState(null, "", `#/${INSIDE.get(address().name) ?? address().name}`);
  show({ focus: false });
}

/** A session that only lapses keeps what was typed. */
async function leave() {
  drafts.set({});
  await api.post("api/sign-out").catch(() => null);
  signOut();
}

function signOut(explanation) {
  token.set(null);
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  start(explanation);
}

function address() {
  const [, name, query] = location.hash.match(/^#\/([\w-]+)(?:\?(.*))?$/) ?? [];
  const known = links.get(name)?.hidden === false || INSIDE.has(name);
  return { name: known ? name : "overview", parameters: Object.fromEntries(new URLSearchParams(query)) };
}

async function show({ focus = true, again = false } = {}) {
  if (!main) return;
  const visit = ++visits;
  const { name, parameters } = address();
  const section = INSIDE.get(name) ?? name;
  for (const [other, link] of links) link.ariaCurrent = other === section ? "page" : null;
  document.title = `${MENU.find(([other]) => other === section)[1]} · Errata`;
  if (again) settle(main);
  else clearToast();
  fill(main, loading());
  countWaiting();
  const page = await load(name, parameters);
  if (visit !== visits || !main) return;
  fill(main, page);
  scrollTo(0, 0);
  if (focus) focusOn(main.querySelector("h1"), { preventScroll: true });
}

async function load(name, parameters) {
  const problem = (error, retry) => [h("h1", "This page could not be shown"), failure(error, retry)];
  const module = await import(`./${name}.js`).catch(() => null);
  if (!module) return problem(new Error("Errata was updated or cannot be reached."), () => location.reload());
  try {
    return await module.view(parameters);
  } catch (error) {
    return problem(error, show);
  }
}

let counts = 0;

async function countWaiting() {
  const count = ++counts;
  const page = await api.get("api/review", { limit: COUNTED }).catch(() => null);
  if (count === counts) fill(waiting, page?.items.length > 0 && `${page.items.length}${page.next_cursor ? "+" : ""}`);
}

addEventListener("hashchange", () => show());
addEventListener("refresh", () => show({ again: true }));
addEventListener("reviewed", countWaiting);
addEventListener("unauthorized", () => token.get() && signOut(notice("warn", "Your token is no longer accepted. Sign in again.")));
parseMarkdownWith(api.post);
finishSignIn().then(start, (error) => start(notice("warn", error.message)));
