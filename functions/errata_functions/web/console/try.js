// What the matcher makes of a question, and why.

import { percent } from "../common/text.js";
import { badge, button, field, fill, form, h, notice, settle, toast } from "../common/ui.js";
import { contextBadges, contextField, contextOf } from "./circumstances.js";
import { writeCorrection } from "./editor.js";
import { correctionLink, excerpt, facts, heading, meta } from "./parts.js";
import { api, may } from "./session.js";

const OUTCOMES = {
  serve: ["good", "Verified", "A correction is served. It is answered from memory."],
  cache: ["info", "Cached", "An earlier answer of the model is served. No person has checked it."],
  related: ["warn", "Related", "The model answers, and related verified questions are offered."],
  miss: ["neutral", "Miss", "The model answers."],
};
const PARTS = { embedder: "matching by meaning", search: "matching by meaning", judge: "the model that judges matches" };

const outcomeOf = ({ kind, decision }) => (decision === "serve" && kind === "cache" ? "cache" : decision in OUTCOMES ? decision : "related");

export function view() {
  const result = h("div.stack", { "aria-live": "polite" });
  async function explain(values) {
    const [question, context] = [values.question, contextOf(values.context)];
    const explanation = await api.post("api/explain", { question, context, judge: true });
    const again = (message, undo) => {
      toast(message, "good", undo);
      asking.elements.question.focus();
      return explain(values).then(() => settle(result));
    };
    const candidates = explanation.candidates.map((candidate) => h("li.stack", entry(candidate, question, again)));
    fill(result, verdict(explanation, context, again), candidates.length > 0 && [h("h2", "Nearest entries"), h("ul.entries.rows", candidates)]);
  }
  const fields = [field("Question", "question", { required: true, placeholder: "As a customer would put it" }), contextField({}, { rows: 1 })];
  const asking = form({ fields, action: "Explain", layout: "inline", submit: explain });
  return [heading("Try a question", "See what would be served, and why. It is not counted as a question."), asking, result];
}

function verdict({ question, decision, reason, normalized_question, threshold, degraded, candidates }, context, again) {
  const outcome = outcomeOf({ decision, kind: candidates[0]?.kind });
  const [tone, label, meaning] = OUTCOMES[outcome];
  const wrong_answer = outcome === "cache" ? candidates[0].answer : undefined;
  const write = async () => (await writeCorrection({ original_question: question, wrong_answer, context })) && again("The correction is saved.");
  const failed = new Set(degraded.map((part) => PARTS[part] ?? "a part of Errata"));
  return h(
    "section.card.stack",
    h("div.spread", h("div.row", badge(tone, label), h("h2", meaning)), outcome !== "serve" && may("reviewer") && button("Write a correction", write, { look: "small", symbol: "pencil" })),
    failed.size > 0 && notice("warn", `This may be incomplete, because ${[...failed].join(" and ")} failed.`),
    facts({ Why: reason, "Read as": h("code", normalized_question), "Confidence needed": `${+(100 * threshold).toFixed(1)}%` }),
  );
}

function entry(candidate, asked, again) {
  const { kind, id, question, answer, cosine, confidence, decision, reason } = candidate;
  const [tone, label] = OUTCOMES[outcomeOf(candidate)];
  const [lesson, list, other] =
    decision === "serve" ? ["Not the same question", "counter_examples", "question_variants"] : ["Same question", "question_variants", "counter_examples"];
  async function teach() {
    const path = `api/corrections/${id}`;
    const stored = await api.get(path);
    const { version } = await api.patch(path, { [list]: [...stored[list], asked], version: stored.version });
    const undo = async () => {
      await api.patch(path, { [list]: stored[list], [other]: stored[other], version });
      await again("Undone.");
    };
    await again(decision === "serve" ? "Added as a counter-example." : "Added as a variant.", undo);
  }
  const isCorrection = kind === "correction";
  const teachable = isCorrection && may("reviewer") && cosine !== 1;
  return [
    h("div.titled", h("h3", { dir: "auto" }, isCorrection ? correctionLink(id, question) : question), h("div.row", contextBadges(candidate), badge(tone, label))),
    excerpt(answer),
    h(
      "div.spread",
      meta(isCorrection ? "Correction" : "Cached answer", `Confidence ${percent(confidence)}`, `Similarity ${cosine.toFixed(2)}`, reason),
      teachable && button(lesson, teach, { look: "small" }),
    ),
  ];
}
