// One question with its answer.

import { formatted, markdown, memoContent, percent, shorten, sourceList } from "../common/text.js";
import { badge, button, failure, field, fill, focusOn, form, h, icon, loading, notice, settle, toast } from "../common/ui.js";
import { answer, post, update } from "./conversation.js";

const UNAVAILABLE = {
  embedder: "Matching by meaning was unavailable, so a verified answer may have been missed.",
  search: "Matching by meaning was unavailable, so a verified answer may have been missed.",
  retriever: "The documents could not be searched, so this answer does not draw on them.",
  store: "This answer may not have been recorded, so feedback on it may fail.",
};

const FORMATTING_MS = 1_500;
// Each request for formatting holds this many times the text of the last, so a long answer takes few.
const GROWTH = 3;

/** `ask` adds another turn to the conversation. Aborting `ended` stops an answer that is on its way. */
export function turnView(turn, ask, ended) {
  const slot = h("div.stack.tight");
  const question = !turn.insteadOf && h("h2.question.verbatim", { dir: "auto" }, turn.question);
  const element = h("div.turn", question, slot);

  const showReply = () => fill(slot, turn.disowned ? disowned(turn) : answerCard(turn, ask, disown));
  const retry = () => {
    focusOn(slot);
    return load();
  };
  async function load() {
    const stopped = new AbortController();
    const stop = () => stopped.abort(new Error("You stopped this answer."));
    const arriving = arrivingAnswer(stop);
    ended.addEventListener("abort", stop, { signal: stopped.signal });
    fill(slot, arriving.element);
    element.scrollIntoView({ block: "nearest" });
    try {
      const reply = await answer(turn, arriving.add, stopped.signal);
      await Promise.race([formatted(reply.answer ?? ""), new Promise((resolve) => setTimeout(resolve, FORMATTING_MS))]);
      update(turn, { reply });
      replace(showReply);
    } catch (error) {
      replace(() => fill(slot, arriving.unfinished(), failure(error, retry)));
    }
    if (!arriving.wasRead()) element.scrollIntoView();
  }
  function replace(show) {
    const hadFocus = slot.contains(document.activeElement);
    following(show);
    if (hadFocus) focusOn(slot, { preventScroll: true });
  }
  async function disown() {
    const { answer_id } = turn.reply;
    const voted = await post("api/feedback", { answer_id, vote: "down", reason: "wrong_match" });
    update(turn, { disowned: voted.counter_example_status ?? "noted" });
    focusOn(showReply());
    // Further down the conversation, a follow-up would lean on the wrong turns.
    const again = turn.reply.question ?? turn.question;
    await ask({ question: again, insteadOf: answer_id, alone: Boolean(element.nextElementSibling) });
  }

  if (turn.reply) showReply();
  else fill(slot, failure(new Error("This question was not answered."), retry));
  return { element, load };
}

/** Keeps the end of the page in view as it grows, unless the reader has scrolled away from it. */
function following(change) {
  const page = document.documentElement;
  const atEnd = page.scrollHeight - scrollY - innerHeight < 48;
  change();
  if (atEnd) scrollTo(0, page.scrollHeight);
}

/** An answer as it is written: its finished paragraphs formatted, and the rest as it comes. */
function arrivingAnswer(stop) {
  const [head, tail] = [h("div"), h("p.verbatim")];
  const prose = h("div.prose", { dir: "auto", hidden: true }, head, tail);
  const status = h("div.spread", loading("Looking for the answer…"), button("Stop", stop, { look: "small" }));
  // A screen reader hears the answer once, when it is whole.
  const element = h("div.arriving", h("div", { "aria-busy": "true", "aria-live": "off" }, prose), status);
  let [text, pieces, requested, shown] = ["", 0, 0, 0];

  async function format(end) {
    requested = end;
    const nodes = await formatted(text.slice(0, end));
    if (!nodes || end < shown) return;
    shown = end;
    following(() => {
      fill(head, nodes);
      fill(tail, text.slice(end).replace(/^\n+/, ""));
    });
  }
  function add(piece) {
    text += piece;
    following(() => {
      if (!pieces++) status.firstChild.textContent = "Writing…";
      prose.hidden = false;
      element.classList.add("card");
      tail.append(piece);
    });
    const end = pieces > 1 && piece.includes("\n") ? text.lastIndexOf("\n\n") : -1;
    if (end > requested * GROWTH) format(end);
  }
  const unfinished = () => text && h("div.card.stack.tight", h("div", badge("warn", "Unfinished")), markdown(text));
  return { element, add, unfinished, wasRead: () => pieces > 1 };
}

function disowned({ disowned: status, reply }) {
  const outcome = {
    live: "Your wording will not be matched to it again.",
    pending: "A reviewer will look at the match.",
    noted: "Your report was recorded.",
  };
  return notice("neutral", "You said that ", reply.match.question ? h("q", reply.match.question) : "this", ` is not your question. ${outcome[status]}`);
}

function answerCard(turn, ask, disown) {
  const { reply } = turn;
  const warnings = new Set(reply.degraded.map((part) => UNAVAILABLE[part]).filter(Boolean));
  if (reply.finish_reason === "length") warnings.add("This answer was cut off at the length limit.");
  return h(
    `article.answer.card.stack.${reply.source}`,
    { "aria-label": "Answer" },
    h("header.stack.tight", origin(reply), matchedQuestion(reply, disown)),
    markdown(reply.answer || "The model gave an empty answer."),
    [...warnings].map((text) => notice("warn", text)),
    sourceList(reply.sources),
    reply.memos.map(recalledMemo),
    relatedQuestions(turn, ask),
    feedback(turn),
  );
}

function origin({ source, match, guided_by = [] }) {
  const [label, detail] = {
    correction: [badge("good", icon("shield"), "Verified"), match && `${percent(match.confidence)} confidence`],
    cache: [badge("info", icon("clock"), "Cached"), "The assistant gave this answer before"],
    model: [badge("neutral", icon("spark"), "Assistant"), guided_by.length ? "Written with a verified answer in hand, but not checked by a person" : "Not checked by a person"],
  }[source];
  return h("div.row", label, h("span.hint", detail));
}

function matchedQuestion({ verified, match }, disown) {
  if (!verified && match?.kind !== "semantic") return null;
  // The server leaves out a wording that is another asker's own.
  const stored = match.question ? h("q", { dir: "auto" }, match.question) : "a question like yours";
  const wording = h("span", h("span.muted", "Answer to "), stored);
  return h("div.match.spread", wording, button("That's not my question", disown, { look: "small" }));
}

function recalledMemo(memo) {
  return h("details", h("summary", "Recalled memo", memo.prompt && [": ", h("q", shorten(memo.prompt, 200))]), memoContent(memo));
}

// Verified questions that may be the one that was meant. Picking one teaches the matcher.

function relatedQuestions(turn, ask) {
  const { related, answer_id, verified } = turn.reply;
  if (verified || !related.length) return null;
  const element = h("div");

  async function pick(entry) {
    const { status } = await post("api/feedback/same", { answer_id, correction_id: entry.correction_id });
    update(turn, { picked: { ...entry, status } });
    focusOn(show());
    if (entry.question) await ask({ question: entry.question, alone: true });
  }
  async function undo() {
    const { status } = await post("api/feedback/same", { answer_id, correction_id: turn.picked.correction_id, undo: true });
    toast(status === "live" ? "Undone." : "A reviewer had accepted your wording already, and will look at it again.");
    update(turn, { picked: null });
    focusOn(show());
  }
  const title = ({ question, answer }) => question ?? `A question with the answer “${shorten(answer, 100)}”`;
  // Reading an answer must not teach anything, so unfolding and picking are separate.
  const offer = (entry) =>
    h(
      "li",
      h("details", h("summary", title(entry)), markdown(entry.answer)),
      button("That's my question", () => pick(entry), { look: "small", "aria-description": title(entry) }),
    );
  const thanks = { live: "Your wording now leads to that verified answer.", pending: "Your wording waits for review." };
  const offers = () => h("div.related", h("h3.caption", "Related verified questions"), h("ul", related.map(offer)));
  const picked = ({ status, question, answer }) =>
    notice("good", h("div.spread", `Thank you. ${thanks[status]}`, button("Undo", undo, { look: "small" })), !question && markdown(answer));
  function show() {
    if (element.firstChild) settle(element);
    return fill(element, turn.picked?.status ? picked(turn.picked) : offers());
  }
  return show();
}

// What a person can say about an answer: right, wrong, or here is the right one.

function feedback(turn) {
  const { answer_id, verified } = turn.reply;
  const outcome = h("div.optional.stack.tight");
  const votes = {
    up: button("This is correct", () => vote("up"), { look: "small", symbol: "check" }),
    down: button(verified ? "Dispute" : "This is wrong", () => vote("down"), { look: "small", symbol: "cross" }),
  };
  // One at a time, so that the buttons end as the server does.
  let lastVote = Promise.resolve();

  function vote(pressed) {
    const send = async () => {
      const choice = turn.vote === pressed ? "none" : pressed;
      await post("api/feedback", { answer_id, vote: choice, reason: choice === "down" ? "wrong_answer" : undefined });
      update(turn, { vote: choice });
      show(h("p.hint", thanks(choice, verified)), choice === "down" && commentForm());
    };
    return (lastVote = lastVote.then(send, send));
  }

  function commentForm() {
    const submit = async ({ comment }) => {
      await post("api/feedback", { answer_id, vote: "down", reason: "wrong_answer", comment });
      show(h("p.hint", "Thank you. Your comment was sent."));
      focusOn(outcome);
    };
    const fields = field("What is wrong with it?", "comment", { optional: true, required: true });
    return form({ fields, action: "Send comment", look: "plain", layout: "inline", submit });
  }

  async function fix() {
    // Most people never fix an answer, so the dialog's files are fetched only now.
    const dialog = await import("./fix.js").catch(() => null);
    if (!dialog) throw new Error("Errata was updated or cannot be reached. Reload the page and try again.");
    const fixed = await dialog.fixAnswer(turn);
    if (!fixed) return;
    update(turn, { fixed });
    show();
    outcome.scrollIntoView({ block: "nearest" });
  }

  function show(...messages) {
    for (const [choice, control] of Object.entries(votes)) control.setAttribute("aria-pressed", turn.vote === choice);
    fill(outcome, messages, turn.fixed && correctionNotice(turn.fixed));
  }

  show();
  const buttons = h("div.row", votes.up, votes.down, button("Let me fix it", fix, { look: "small", symbol: "pencil" }));
  return h("footer.feedback.stack.tight", buttons, outcome);
}

function thanks(choice, verified) {
  if (choice === "none") return "Your vote is withdrawn.";
  const sent = choice === "down" && verified ? "A reviewer will look at this answer." : "Thank you.";
  return `${sent} Press again to withdraw your vote.`;
}

function correctionNotice({ status, answer }) {
  const [tone, title, detail] =
    status === "live"
      ? ["good", "Your correction is live.", "People who ask this now get your answer:"]
      : ["warn", "Your correction is waiting for review.", "Once it is approved, people who ask this get your answer:"];
  return notice(tone, h("p", h("strong", title), ` ${detail}`), markdown(answer));
}
