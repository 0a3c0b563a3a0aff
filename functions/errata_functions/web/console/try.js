// What the matcher makes of a question, and why.

import { percent } from "../common/text.js";
import { badge, button, field, fill, form, h, notice, toast } from "../common/ui.js";
import { writeCorrection } from "./editor.js";
import { correctionLink, excerpt, facts, heading, meta } from "./parts.js";
import { api } from "./session.js";

const DECISIONS = {
  serve: ["good", "Served", "It is answered from memory."],
  related: ["warn", "Related", "The model answers, and related verified questions are offered."],
  miss: ["neutral", "Miss", "The model answers."],
};

export function view() {
  const result = h("div.stack", { "aria-live": "polite" });
  async function explain({ question }) {
    const explanation = await api.post("api/explain", { question });
    const again = (message) => {
      toast(message);
      asking.elements.question.focus();
      return explain({ question });
    };
    const candidates = explanation.candidates.map((candidate) => h("li.stack", entry(candidate, question, again)));
    fill(result, verdict(explanation, again), candidates.length > 0 && [h("h2", "Nearest entries"), h("ul.entries.rows", candidates)]);
  }
  const fields = field("Question", "question", { required: true, placeholder: "As a customer would put it" });
  const asking = form({ fields, action: "Explain", layout: "inline", submit: explain });
  return [heading("Try a question", "See what would be served, and why. Nothing is stored or counted."), asking, result];
}

function verdict({ question, decision, reason, normalized_question, matcher, threshold, degraded }, again) {
  const [tone, label, meaning] = DECISIONS[decision];
  const write = async () => (await writeCorrection({ original_question: question })) && again("The correction is live.");
  return h(
    "section.card.stack",
    h("div.spread", h("div.row", badge(tone, label), h("h2", meaning)), decision !== "serve" && button("Write a correction", write, { look: "small", symbol: "pencil" })),
    degraded.length > 0 && notice("warn", `This may be incomplete, because a part failed: ${degraded.join(", ")}.`),
    facts({ Why: reason, "Read as": h("code", normalized_question), Matcher: `${matcher}, serving corrections from a confidence of ${+(100 * threshold).toFixed(1)}%` }),
  );
}

function entry({ kind, id, question, answer, cosine, confidence, decision, reason }, asked, again) {
  const [tone, label] = DECISIONS[decision];
  const [lesson, list, other] =
    decision === "serve" ? ["Not the same question", "counter_examples", "question_variants"] : ["Same question", "question_variants", "counter_examples"];
  async function teach() {
    const path = `api/corrections/${id}`;
    const stored = await api.get(path);
    const changes = { [list]: [...stored[list], asked], [other]: stored[other].filter((wording) => wording !== asked) };
    await api.patch(path, { ...changes, version: stored.version });
    await again(decision === "serve" ? "Added as a counter-example." : "Added as a variant.");
  }
  const isCorrection = kind === "correction";
  const teachable = isCorrection && !(decision === "serve" && cosine === 1);
  return [
    h("div.titled", h("h3", { dir: "auto" }, isCorrection ? correctionLink(id, question) : question), badge(tone, label)),
    excerpt(answer),
    h(
      "div.spread",
      meta(isCorrection ? "Correction" : "Cached answer", `Confidence ${percent(confidence)}`, `Similarity ${cosine.toFixed(2)}`, reason),
      teachable && button(lesson, teach, { look: "small" }),
    ),
  ];
}
