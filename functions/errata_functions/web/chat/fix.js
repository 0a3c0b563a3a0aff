// The dialog in which a person writes the right answer.

import { formDialog } from "../common/dialogs.js";
import { comparison, side } from "../common/diff.js";
import { similarWarning } from "../common/similar.js";
import { choice, field, fill, h, lines, notice, valuesOf } from "../common/ui.js";
import { post, turnsBefore } from "./conversation.js";

/** Resolves with {status, answer}, or with undefined if nothing was saved. */
export async function fixAnswer(turn) {
  const { reply } = turn;
  const served = reply.verified ? (await post("api/feedback/served", { answer_id: reply.answer_id })).correction : null;
  const { wording, hint } = wordingOf(turn);
  const similar = similarWarning((question) => similarTo(question, reply));
  const own = h("div.stack", field("Question", "original_question", { value: wording, rows: 1, readonly: !hint, required: true, hint }), similar.element);
  const change = h("div.optional.stack.tight");
  const fields = [
    served && !served.same_question && targetChoice(served),
    own,
    !served && field("Wrong answer", "wrong_answer", { value: reply.answer, rows: 2, readonly: true }),
    field("Right answer", "correct_answer", { rows: 4, required: true, autofocus: !served || served.same_question, hint: "It is shown word for word. Markdown works." }),
    change,
    field("Other ways to ask", "question_variants", { rows: 2, optional: true, hint: "One on each line." }),
    field("Source", "correct_answer_source", { optional: true, hint: "The link or document that backs your answer." }),
  ];
  const targetOf = (values) => (served?.same_question ? "served" : (values.target ?? (served ? null : "asked")));

  function prepare(element) {
    const show = () => {
      const values = valuesOf(element);
      own.hidden = targetOf(values) !== "asked";
      element.elements.original_question.disabled = own.hidden;
      fill(change, served && effect(served, targetOf(values), values.correct_answer));
    };
    element.addEventListener("input", show);
    show();
    similar.watch(element.elements.original_question);
  }
  async function submit(values) {
    const target = targetOf(values);
    if (target === "asked") await similar.requireSeen();
    const { status } = await post("api/feedback/correct", {
      answer_id: reply.answer_id,
      target,
      original_question: values.original_question === reply.question ? undefined : values.original_question,
      correct_answer: values.correct_answer,
      question_variants: lines(values.question_variants),
      correct_answer_source: values.correct_answer_source,
    });
    return { status, answer: values.correct_answer };
  }
  return formDialog("Fix this answer", { fields, action: "Save correction", draft: reply.answer_id, prepare, submit });
}

/** The question that the fix is stored under. It can be edited if there is a `hint`. */
function wordingOf(turn) {
  const { question: understood } = turn.reply;
  const previous = turnsBefore(turn).at(-1);
  if (understood && !previous) return { wording: understood };
  const hint = "Others will ask this without your conversation, so make sure that it makes sense on its own.";
  const leadIn = previous ? `${previous.reply.question ?? previous.question} ` : "";
  return { wording: understood ?? leadIn + turn.question, hint };
}

const named = ({ question }) => (question ? h("q", question) : "a question like yours");

/** Neither is chosen beforehand: one changes what others are told, and the other makes a second verified answer. */
function targetChoice(served) {
  return h(
    "fieldset",
    h("legend", "What is wrong?"),
    choice("target", "served", ["The verified answer to ", named(served), " is wrong: replace it"], { required: true }),
    choice("target", "asked", "My question is a different one: give it an answer of its own"),
  );
}

function effect(served, target, typed) {
  if (target === "served") {
    const text = ["This changes the answer for everyone who asks ", named(served), "."];
    return [notice("info", text), comparison(["Verified now", served.answer], ["With your fix", typed])];
  }
  const rival = ["The answer to ", named(served), " stays verified. If your question asks the same thing, people will get two different verified answers."];
  return [target === "asked" && notice("warn", rival), side("Verified now", served.answer)];
}

async function similarTo(question, served) {
  const found = await post("lookup", { question, cache: false, preview: true });
  const hit = found.verified && { ...found, question: found.match.question, same: found.match.kind === "exact" };
  // The dialog tells of the correction that was served in a place of its own.
  return [hit, ...found.related].filter((entry) => entry && entry.correction_id !== served.correction_id);
}
