// The dialogs in which the admin writes and edits a correction.

import { formDialog } from "../common/dialogs.js";
import { comparison } from "../common/diff.js";
import { similarWarning } from "../common/similar.js";
import { checkbox, field, fill, h, lines, notice, valuesOf } from "../common/ui.js";
import { circumstanceFields, circumstancesOf, isGeneral } from "./circumstances.js";
import { settleRivals } from "./contradictions.js";
import { publicWordingField } from "./privacy.js";
import { api, space } from "./session.js";

export const draftName = (...parts) => [space.get(), ...parts].join(" ");
export const tagsField = (tags = [], required = false) => field("Tags", "tags", { value: tags.join(", "), required, optional: !required, hint: "Separated by commas." });

// A box cannot show a tag with a comma, so a list that was not touched stays as it is.
export const tagsOf = (typed, before = []) => (typed === before.join(", ") ? before : lines(typed.replaceAll(",", "\n")));

// A wording of several lines is shown on one, and stays as it is. Cut up, a customer's letter would become public.
const onOneLine = (wording) => lines(wording.replaceAll("\r", "\n")).join(" ");
function wordingsOf(typed, before = []) {
  const wordings = lines(typed).flatMap((line) => {
    const untouched = before.filter((wording) => onOneLine(wording) === line);
    return untouched.length ? untouched : line;
  });
  return [...new Set(wordings)];
}

const wordingsField = (label, name, list = [], hint = "One on each line.") =>
  field(label, name, { value: list.map(onOneLine).join("\n"), rows: Math.min(6, list.length + 2), optional: true, hint });

export function answerFields(content, { variants = true, open } = {}) {
  const autofocus = Boolean(content.original_question);
  return [
    field("Right answer", "correct_answer", { value: content.correct_answer, rows: 5, required: true, autofocus, hint: "It is shown word for word. Markdown works." }),
    variants && wordingsField("Other ways to ask", "question_variants", content.question_variants),
    h("div.sides", field("Source", "correct_answer_source", { value: content.correct_answer_source, optional: true }), tagsField(content.tags)),
    circumstanceFields(content, open),
  ];
}

export function answerOf(values, before) {
  const untouched = values.correct_answer === before.correct_answer?.replace(/\r\n?/g, "\n");
  return {
    correct_answer: untouched ? before.correct_answer : values.correct_answer,
    question_variants: "question_variants" in values ? wordingsOf(values.question_variants, before.question_variants) : undefined,
    correct_answer_source: values.correct_answer_source,
    tags: tagsOf(values.tags, before.tags),
    ...circumstancesOf(values, before),
  };
}

/**
 * Publishes a correction, starting from `draft`. Resolves with its id, or with undefined.
 * `replaces` is the correction that the person has already seen it replace, and `check` may refuse just before saving.
 * A `special` one is meant to stand beside the question's other answers.
 */
export async function writeCorrection(draft = {}, { title = "New correction", fromCustomer = false, special, replaces, check } = {}) {
  const { original_question: given, wrong_answer, wrong_answer_sources } = draft;
  const hint = fromCustomer && "A customer wrote this. It finds the answer, but is never shown to others.";
  let element;
  const similar = similarWarning(async (question) => (await similarTo(question, circumstancesOf(valuesOf(element), draft))).filter(({ id }) => id !== replaces));
  const fields = [
    field("Question", "original_question", { value: given, rows: 1, required: true, readonly: Boolean(given), hint }),
    fromCustomer && publicWordingField(given, draft.public_question),
    wrong_answer && field("Wrong answer", "wrong_answer", { value: wrong_answer, rows: 2, readonly: true }),
    similar.element,
    answerFields(draft, { open: special }),
  ];
  const prepare = (form) => {
    element = form;
    similar.watch(form.elements.original_question, form.elements.context, form.elements.valid_from);
  };
  const submit = async (values) => {
    const content = { original_question: given ?? values.original_question, wrong_answer, wrong_answer_sources, ...answerOf(values, draft) };
    if (special && isGeneral(content)) throw new Error("Give a context or a first day. Without one, this would replace the general answer.");
    await similar.requireSeen();
    await check?.();
    const privacy = fromCustomer && { private_question: true, public_question: values.public_question.trim() || undefined };
    return api.post("api/feedback/correct", { ...content, ...privacy });
  };
  const saved = await formDialog(title, { fields, action: "Publish", draft: draftName(title, given), prepare, submit });
  return saved && settleRivals(saved);
}

/** Resolves with the saved correction, or with undefined. */
export function editCorrection(correction) {
  const path = `api/corrections/${correction.id}`;
  const removed = h("div.optional");
  const fields = [
    correction.status !== "live" && notice("info", "This correction is not being served, and saving does not change that. “Put in service” does."),
    field("Question", "original_question", { value: correction.original_question, rows: 1, readonly: true }),
    answerFields(correction),
    wordingsField("Not the same question", "counter_examples", correction.counter_examples, "Look-alikes that must not get this answer, one on each line."),
    removed,
  ];
  const theirs = h("div.optional");
  let { version } = correction;

  /** A wording that is only removed may still be matched by its meaning. */
  function prepare(element) {
    const ask = () => {
      const gone = removedWordings(valuesOf(element), correction);
      const label = ["Stop giving this answer to ", gone.map((wording, place) => [place > 0 && ", ", h("q", wording)])];
      const reworded = wordingsOf(element.elements.question_variants.value, correction.question_variants).some((wording) => !correction.question_variants.includes(wording));
      if (String(gone) + reworded !== removed.dataset.asked) fill(removed, gone.length > 0 && checkbox("block", label, !reworded));
      removed.dataset.asked = String(gone) + reworded;
    };
    element.addEventListener("input", ask);
    ask();
  }
  async function submit(values) {
    const blocked = values.block ? removedWordings(values, correction) : [];
    const typed = { ...answerOf(values, correction), counter_examples: [...wordingsOf(values.counter_examples, correction.counter_examples), ...blocked] };
    // What was not touched is not sent, so that it cannot undo another person's change.
    const changes = Object.fromEntries(Object.entries(typed).filter(([name, value]) => JSON.stringify(value ?? "") !== JSON.stringify(correction[name] ?? "")));
    // Given both lists, the server refuses a wording that is in both.
    if (changes.question_variants) changes.counter_examples = typed.counter_examples;
    try {
      return await api.patch(path, { ...changes, version, keep_status: true });
    } catch (error) {
      if (error.status !== 409 || error.field !== "version") throw error;
      const current = await api.get(path);
      version = current.version;
      fill(theirs, current.correct_answer !== correction.correct_answer && comparison(["Their answer", current.correct_answer], ["Your answer", values.correct_answer]));
      throw new Error("Someone else changed this correction meanwhile. Save again to put your changes over theirs; the history keeps both.");
    }
  }
  return formDialog("Edit correction", { fields: [fields, theirs], action: "Save", draft: draftName("edit", correction.id), prepare, submit });
}

function removedWordings(values, { question_variants: before }) {
  const kept = [...wordingsOf(values.question_variants, before), ...wordingsOf(values.counter_examples, before)];
  return before.filter((wording) => !kept.includes(wording));
}

/** Only those with the very same context would be replaced, or be rivals. One with a later start takes over instead. */
async function similarTo(question, { context = {}, valid_from }) {
  if (valid_from) return [];
  const { candidates } = await api.post("api/explain", { question, context });
  const size = (each) => Object.keys(each).length;
  const near = candidates.filter((each) => each.kind === "correction" && each.decision !== "miss" && size(each.context) === size(context));
  return near.map((candidate) => ({ ...candidate, same: candidate.cosine === 1 }));
}
