// The chat page: the conversation and the box to ask in.

import { request } from "../common/api.js";
import { parseMarkdownWith } from "../common/text.js";
import { button, failure, fill, h, icon, loading, whileBusy } from "../common/ui.js";
import { accessForm, addTurn, credentials, forgetTurns, turns } from "./conversation.js";
import { turnView } from "./turn.js";

const main = document.getElementById("main");
const tools = document.getElementById("tools");

async function start() {
  fill(main, loading());
  try {
    if (credentials.get() || (await request("GET", "health")).public_access) showChat();
    else showGate("Public access to this assistant is off. Enter an app key or the admin token.");
  } catch (error) {
    fill(main, h("div.gate", failure(error, start)));
  }
}

function showGate(explanation) {
  fill(tools);
  fill(main, accessForm(explanation, showChat)).querySelector("input").focus();
}

function showChat() {
  const log = h("div.turns", { role: "log", "aria-label": "Conversation" });
  const greeting = welcome();
  const box = h("textarea", { rows: 1, dir: "auto", placeholder: "Ask a question", "aria-label": "Your question" });
  const send = h("button.button.primary", "Send");

  const show = (turn) => {
    greeting.hidden = true;
    const view = turnView(turn, ask);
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
      box.value = "";
      return ask({ question });
    });
  };
  box.addEventListener("keydown", (event) => {
    // Enter also confirms a character in an input method.
    if (event.key === "Enter" && !event.shiftKey && !event.isComposing && event.keyCode !== 229) onsubmit(event);
  });

  const hint = h("p.hint", "Only answers marked Verified were checked by a person.");
  fill(main, h("div.conversation", greeting, log), h("form.composer", { onsubmit }, h("div.entry", box, send), hint));
  fill(
    tools,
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
parseMarkdownWith((path, body) => request("POST", path, { body, token: credentials.get()?.token }));
start();
