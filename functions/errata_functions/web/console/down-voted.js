// The answers that people reject most, and that nobody has corrected yet.

import { markdown, plural, sourceList } from "../common/text.js";
import { badge, button, h, toast } from "../common/ui.js";
import { writeCorrection } from "./editor.js";
import { emptyState, excerpt, facts, fold, heading, pagedList, refresh, wordings } from "./parts.js";
import { api, may } from "./session.js";

export function view() {
  const empty = () => emptyState("No down-voted answers", "Answers that people mark as wrong appear here until they are corrected.");
  return [
    heading("Down-voted answers", "The most down-voted answers that have no correction yet."),
    pagedList({ path: "api/review/down-voted", render: entry, empty }).element,
  ];
}

function entry({ id, question, answer, sources, down_votes, comments }, remove) {
  async function correct() {
    if (!(await writeCorrection({ original_question: question, wrong_answer: answer, wrong_answer_sources: sources }, { fromCustomer: true }))) return;
    toast("The correction is saved.");
    remove();
  }
  async function dismiss() {
    const path = `api/review/down-voted/${id}`;
    const undo = async () => {
      await api.patch(path, { dismissed: false });
      toast("It is back on the list.");
      refresh();
    };
    await api.patch(path, { dismissed: true });
    toast("Dismissed. It comes back if someone else votes it down.", "good", undo);
    remove();
  }
  const actions = [button("Write the correction", correct, { look: "small", symbol: "pencil" }), button("Dismiss", dismiss, { look: "small" })];
  return [
    h("div.titled", h("h2", { dir: "auto" }, question), badge("bad", plural(down_votes, "down-vote"))),
    excerpt(answer),
    fold("Full answer", () => markdown(answer)),
    facts({ Comments: wordings(comments.map((comment) => h("q.verbatim", comment))) }),
    h("div.spread", sourceList(sources) || h("span"), may("reviewer") && h("div.row", actions)),
  ];
}
