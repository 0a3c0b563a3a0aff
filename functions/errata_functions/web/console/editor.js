// The dialogs in which the admin writes and edits a correction.

import { checkWhileTyping, similarWarning } from "../common/similar.js";
import { field, formDialog, h, lines } from "../common/ui.js";
import { publicWordingField } from "./privacy.js";
import { api } from "./session.js";

export const tagsField = (tags = []) => field("Tags", "tags", { value: tags.join(", "), optional: true, hint: "Separated by commas." });

// A box cannot show a tag with a comma or a wording of several lines, so a list that was not touched stays as it is.
export const tagsOf = (typed, before = []) => (typed === before.join(", ") ? before : lines(typed.replaceAll(",", "\n")));
const wordingsOf = (typed, before = []) => (String(lines(typed)) === String(lines(before.join("\n"))) ? before : lines(typed));

const wordingsField = (label, name, list = [], hint = "One on each line.") =>
  field(label, name, { value: list.join("\n"), rows: Math.min(6, list.length + 2), optional: true, hint });

function contentFields(content) {
  const autofocus = Boolean(content.original_question);
  return [
    field("Right answer", "correct_answer", { value: content.correct_answer, rows: 5, required: true, autofocus, hint: "It is shown word for word. Markdown works." }),
    wordingsField("Other ways to ask", "question_variants", content.question_variants),
    h("div.sides", field("Source", "correct_answer_source", { value: content.correct_answer_source, optional: true }), tagsField(content.tags)),
  ];
}

function contentOf(values, before) {
  const untouched = values.correct_answer === before.correct_answer?.replace(/\r\n?/g, "\n");
  return {
    correct_answer: untouched ? before.correct_answer : values.correct_answer,
    question_variants: wordingsOf(values.question_variants, before.question_variants),
    correct_answer_source: values.correct_answer_source,
    tags: tagsOf(values.tags, before.tags),
  };
}

/** Publishes a correction, starting from `draft`. Resolves with {id}, or with undefined. */
export function writeCorrection(draft = {}, { title = "New correction", fromCustomer = false } = {}) {
  const { original_question: given, wrong_answer, wrong_answer_sources } = draft;
  const similar = similarWarning(similarTo);
  const fields = [
    field("Question", "original_question", { value: given, rows: 1, required: true, readonly: Boolean(given) }),
    fromCustomer && publicWordingField(given),
    wrong_answer && field("Wrong answer", "wrong_answer", { value: wrong_answer, rows: 2, readonly: true }),
    similar.element,
    contentFields(draft),
  ];
  const prepare = (element) => {
    checkWhileTyping(element.elements.original_question, similar.check);
    if (given) similar.check(given);
  };
  const submit = (values) => {
    const asked = { original_question: given ?? values.original_question, wrong_answer, wrong_answer_sources };
    const privacy = fromCustomer && { private_question: true, public_question: values.public_question.trim() || undefined };
    return api.post("api/feedback/correct", { ...asked, ...privacy, ...contentOf(values, draft) });
  };
  return formDialog(title, { fields, action: "Publish", prepare, submit });
}

export function editCorrection(correction) {
  const { id, counter_examples } = correction;
  let { version } = correction;
  const fields = [
    field("Question", "original_question", { value: correction.original_question, rows: 1, readonly: true }),
    contentFields(correction),
    wordingsField("Not the same question", "counter_examples", counter_examples, "Look-alikes that must not get this answer, one on each line."),
  ];
  async function submit(values) {
    const changes = { ...contentOf(values, correction), counter_examples: wordingsOf(values.counter_examples, counter_examples) };
    try {
      return await api.patch(`api/corrections/${id}`, { ...changes, version });
    } catch (error) {
      if (error.status !== 409 || !error.message.startsWith("version:")) throw error;
      ({ version } = await api.get(`api/corrections/${id}`));
      throw new Error("Someone else changed this correction meanwhile. Save again to replace their version; the history keeps it.");
    }
  }
  return formDialog("Edit correction", { fields, action: "Save", submit });
}

async function similarTo(question) {
  const { candidates } = await api.post("api/explain", { question });
  const near = candidates.filter(({ kind, decision }) => kind === "correction" && decision !== "miss");
  return near.map((candidate) => ({ ...candidate, same: candidate.question === question.trim() }));
}
