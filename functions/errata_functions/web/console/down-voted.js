// The answers that people reject most, and that nobody has corrected yet.

import { plural, sourceList } from "../common/text.js";
import { badge, button, h, toast } from "../common/ui.js";
import { writeCorrection } from "./editor.js";
import { emptyState, excerpt, heading, pagedList } from "./parts.js";

export function view() {
  const empty = () => emptyState("No down-voted answers", "Answers that people mark as wrong appear here until they are corrected.");
  return [
    heading("Down-voted answers", "The most down-voted answers that have no correction yet."),
    pagedList({ path: "api/review/down-voted", query: { limit: 50 }, render: entry, empty }).element,
  ];
}

function entry({ question, answer, sources, down_votes }, remove) {
  async function correct() {
    if (!(await writeCorrection({ original_question: question, wrong_answer: answer, wrong_answer_sources: sources }, { fromCustomer: true }))) return;
    toast("The correction is live.");
    remove();
  }
  return [
    h("div.titled", h("h2", { dir: "auto" }, question), badge("bad", plural(down_votes, "down-vote"))),
    excerpt(answer),
    h("div.spread", sourceList(sources) || h("span"), button("Write the correction", correct, { look: "small", symbol: "pencil" })),
  ];
}
