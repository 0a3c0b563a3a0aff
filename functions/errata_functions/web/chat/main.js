// The chat page: the conversation and the box to ask in.

import { drafts, tryToken } from "../common/api.js";
import { parseMarkdownWith } from "../common/text.js";
import { button, field, fill, form, h, icon, notice, whileBusy } from "../common/ui.js";
import { addTurn, credentials, forgetTurns, isWidget, postAsIs, turns, unsent } from "./conversation.js";
import { turnView } from "./turn.js";

const main = document.getElementById("main");
const tools = document.getElementById("tools");
let chat = new AbortController();

function start() {
  if (credentials.get() || document.body.dataset.access === "public") showChat();
  else showGate("Public access to this assistant is off. Enter an app key or the admin token.");
}

function showGate(explanation) {
  showTools();
  if (isWidget) return fill(main, h("div.gate", notice("neutral", "This assistant is not available at the moment.")));
  const submit = async (values) => {
    const token = values.token.trim();
    await tryToken("v1/models", token, "That is neither a current app key nor the admin token.");
    // People who share an app's key must not share one vote.
    const user = token.startsWith("ek_") ? `chat-${crypto.getRandomValues(new Uint32Array(1))[0].toString(36)}` : undefined;
    credentials.set({ token, user });
    showChat();
  };
  const fields = field("App key or admin token", "token", { type: "password", required: true, hint: "It is kept in this tab only." });
  const card = h("section.gate.card.stack", h("h2", "Sign in to ask"), h("p.muted", explanation), form({ fields, action: "Continue", submit }));
  fill(main, card).querySelector("input").focus();
}

function showTools(...buttons) {
  const way = isWidget
    ? button("", closeWidget, { look: "quiet", symbol: "cross", "aria-label": "Close the chat" })
    : h("a.button.quiet.small", { href: "admin" }, "Console");
  fill(tools, buttons, way);
}

function closeWidget() {
  parent.postMessage("errata:close", "*");
}

function showChat() {
  chat.abort();
  chat = new AbortController();
  const log = h("div.turns", { role: "log", "aria-label": "Conversation" });
  const greeting = welcome();
  const box = h("textarea", { rows: 1, dir: "auto", placeholder: "Ask a question", "aria-label": "Your question" }, unsent.get());
  const send = h("button.button.primary", "Send");

  const show = (turn) => {
    greeting.hidden = true;
    const view = turnView(turn, ask, chat.signal);
    log.append(view.element);
    return view;
  };
  const ask = (turn) => {
    addTurn(turn);
    return show(turn).load();
  };
  const onsubmit = (event) => {
    event.preventDefault();
    const question = box.value.trim();
    box.focus();
    if (!question) return;
    whileBusy(send, () => {
      unsent.set((box.value = ""));
      return ask({ question });
    });
  };
  box.addEventListener("input", () => unsent.set(box.value));
  box.addEventListener("keydown", (event) => {
    // Enter also confirms a character in an input method.
    if (event.key === "Enter" && !event.shiftKey && !event.isComposing && event.keyCode !== 229) onsubmit(event);
  });

  const hint = h("p.hint", "Only answers marked Verified were checked by a person.");
  fill(main, h("div.conversation", greeting, log), h("form.composer", { onsubmit }, h("div.entry", box, send), hint));
  showTools(
    button("New chat", () => startOver(showChat), { look: "small", symbol: "plus" }),
    credentials.get() && button("Sign out", signOut, { look: "quiet small" }),
  );
  turns().forEach(show);
  log.lastElementChild?.scrollIntoView();
  box.focus();
}

function startOver(show) {
  forgetTurns();
  return show();
}

function signOut() {
  credentials.set(null);
  drafts.set({});
  return startOver(start);
}

function welcome() {
  const step = (symbol, title, text) => h("li.card.stack.tight", h("strong.row", icon(symbol), title), h("span.muted", text));
  return h(
    "section.welcome.stack",
    h("h2", "What would you like to know?"),
    h("p.muted", "This assistant remembers its corrections."),
    h(
      "ul",
      step("spark", "Ask", "Put the question in your own words."),
      step("pencil", "Fix", "If the answer is wrong, write the right one."),
      step("shield", "Share", "Once it is live, everyone who asks gets it."),
    ),
  );
}

addEventListener("unauthorized", () => {
  const explanation = credentials.get() ? "Your key or token is no longer accepted." : "Public access to this assistant is off.";
  credentials.set(null);
  showGate(`${explanation} Enter an app key or the admin token.`);
});
if (isWidget) {
  addEventListener("keydown", (event) => event.key === "Escape" && !event.isComposing && !document.querySelector("dialog[open]") && closeWidget());
  addEventListener("message", ({ source }) => source === parent && main.querySelector(".entry textarea")?.focus());
}
parseMarkdownWith(postAsIs);
start();
