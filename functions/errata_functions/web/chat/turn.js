// One question with its answer.

import { badge, button, failure, loading, notice } from "../common/controls.js";
import { fill, focusOn, h } from "../common/dom.js";
import { percent, shorten } from "../common/format.js";
import { icon } from "../common/icons.js";
import { markdown } from "../common/markdown.js";
import { memoContent } from "../common/memo.js";
import { sourceList } from "../common/sources.js";
import { answer, update } from "./conversation.js";
import { feedback } from "./feedback.js";
import { relatedQuestions } from "./related.js";
import { post } from "./session.js";

const UNAVAILABLE = {
  embedder: "Matching by meaning was unavailable, so a verified answer may have been missed.",
  search: "Matching by meaning was unavailable, so a verified answer may have been missed.",
  retriever: "The documents could not be searched, so this answer does not draw on them.",
  store: "This answer may not have been recorded, so feedback on it may fail.",
};

/** `ask` adds another turn to the conversation. */
export function turnView(turn, ask) {
  const slot = h("div");
  const question = !turn.insteadOf && h("h2.question.verbatim", { dir: "auto" }, turn.question);
  const element = h("div.turn", question, slot);

  const showReply = () => fill(slot, turn.disowned ? disowned(turn) : answerCard(turn, ask, disown));
  const retry = () => {
    focusOn(slot);
    return load();
  };
  async function load() {
    fill(slot, loading("Looking for the answer…"));
    element.scrollIntoView({ block: "nearest" });
    await answer(turn).then(showReply, (error) => fill(slot, failure(error, retry)));
    element.scrollIntoView();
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

function origin({ source, match }) {
  const [label, detail] = {
    correction: [badge("good", icon("shield"), "Verified"), match && `${percent(match.confidence)} confidence`],
    cache: [badge("info", icon("clock"), "Cached"), "The assistant gave this answer before"],
    model: [badge("neutral", icon("spark"), "Assistant"), "Not checked by a person"],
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
