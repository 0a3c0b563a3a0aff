// The dialog in which a person writes the right answer.

import { checkWhileTyping, similarWarning } from "../common/similar.js";
import { choice, field, formDialog, h, lines, valuesOf } from "../common/ui.js";
import { post, update } from "./conversation.js";

/** Resolves with {status, answer}, or with undefined if nothing was saved. */
export function fixAnswer(turn) {
  const { reply, draft = {} } = turn;
  const standsAlone = Boolean(reply.question);
  const similar = similarWarning((question) => similarTo(question, reply));
  const question = standsAlone
    ? field("Question", "original_question", { value: reply.question, rows: 1, readonly: true })
    : field("Question", "original_question", {
        value: draft.original_question ?? turn.question,
        required: true,
        hint: "Your question cannot be stored as it was asked. Write it so that it makes sense without the conversation.",
      });
  const fields = [
    question,
    field("Wrong answer", "wrong_answer", { value: reply.answer, rows: 2, readonly: true }),
    similar.element,
    reply.verified && reply.match.kind === "semantic" && reply.match.question && targetChoice(reply.match.question, draft.target),
    field("Right answer", "correct_answer", { value: draft.correct_answer, rows: 4, required: true, autofocus: true, hint: "It is shown word for word. Markdown works." }),
    field("Other ways to ask", "question_variants", { value: draft.question_variants, rows: 2, optional: true, hint: "One on each line." }),
    field("Source", "correct_answer_source", { value: draft.correct_answer_source, optional: true, hint: "The link or document that backs your answer." }),
  ];

  const prepare = (element) => {
    // Neither Escape nor a reload loses what was typed.
    element.addEventListener("input", () => update(turn, { draft: valuesOf(element) }));
    checkWhileTyping(element.elements.original_question, similar.check);
    if (standsAlone) similar.check(reply.question);
  };
  const submit = async (values) => {
    const body = {
      correct_answer: values.correct_answer,
      question_variants: lines(values.question_variants),
      correct_answer_source: values.correct_answer_source,
      original_question: standsAlone ? undefined : values.original_question,
    };
    const { answer_id } = values.target === "stored" ? await storedAnswer(reply) : reply;
    const { status } = await post("api/feedback/correct", { ...body, answer_id });
    return { status, answer: values.correct_answer };
  };
  return formDialog("Fix this answer", { fields, action: "Save correction", prepare, submit });
}

const lookUp = (question) => post("lookup", { question, cache: false, preview: true });

/** The stored wording may be a variant. Correcting an exact answer to it reaches its correction either way. */
const storedAnswer = (reply) => lookUp(reply.match.question);

function targetChoice(stored, chosen) {
  return h(
    "fieldset",
    h("legend", "What is wrong?"),
    choice("target", "stored", ["The verified answer to ", h("q", stored), " is wrong: replace it"], chosen === "stored"),
    choice("target", "own", "My question is a different one: give it an answer of its own", chosen !== "stored"),
  );
}

async function similarTo(question, served) {
  const found = await lookUp(question);
  const hit = found.verified && { ...found, question: found.match.question, same: found.match.kind === "exact" };
  // The correction that is being fixed is no news.
  return [hit, ...found.related].filter((entry) => entry && entry.correction_id !== served.correction_id);
}
