// The model's answers that are served again, with their votes.

import { confirmed, formDialog } from "../common/dialogs.js";
import { date, markdown, plural, signed, sourceList } from "../common/text.js";
import { badge, button, field, h, toast } from "../common/ui.js";
import { writeCorrection } from "./editor.js";
import { emptyState, excerpt, facts, fold, heading, meta, refresh, searchableList, votesOn, when, wordings } from "./parts.js";
import { privateBadge } from "./privacy.js";
import { api, may } from "./session.js";

export function view({ q, flagged = "" }) {
  const filters = [
    field("Search", "q", { type: "search", value: q, placeholder: "Words in a question, answer or source" }),
    field("Show", "flagged", { options: { "": "All", false: "Served", true: "Flagged" }, value: flagged }),
  ];
  const nothingYet = emptyState("No cached answers", "The model's answers to general questions are kept here for a while.");
  return [
    heading("Cached answers", "The model's answers, served again until they expire or votes flag them.", may("reviewer") && button("Clear the cache", clear, { look: "risky" })),
    searchableList("cache", filters, { path: "cache/entries", query: { q, flagged }, render: entry, nothingYet }),
  ];
}

function clear() {
  const fields = [
    h("p", "The model will answer these questions afresh. Corrections and memos stay. This cannot be undone."),
    field("Scope", "scope", { optional: true, hint: "The name that your app gives a part of the cache. Leave it empty to clear the whole space." }),
  ];
  async function submit({ scope }) {
    let [cleared, cursor] = [0, undefined];
    do {
      const step = await api.post("cache/clear", { scope: scope.trim() || undefined, cursor });
      [cleared, cursor] = [cleared + step.cleared, step.next_cursor];
    } while (cursor);
    toast(`Cleared ${plural(cleared, "cached answer")}.`);
    refresh();
  }
  return formDialog("Clear the cache?", { fields, action: "Clear", look: "danger", size: "narrow", submit });
}

function entry(cached, remove) {
  const { question, answer, sources, feedback_score: score } = cached;
  const path = `cache/entries/${cached.id}`;
  const leaving = (work, message) => async () => {
    if (!(await work())) return;
    toast(message);
    remove();
  };
  const correct = () => writeCorrection({ original_question: question, wrong_answer: answer, wrong_answer_sources: sources }, { fromCustomer: true });
  const drop = () => confirmed("Delete this cached answer?", "The model will answer the question afresh.", "Delete", () => api.delete(path));
  const badges = [
    !cached.shared && privateBadge("Not served to others"),
    cached.trusted && badge("good", "Trusted"),
    cached.flagged && badge("bad", "Flagged"),
    badge("neutral", `Score ${signed(score)}`),
  ];
  const whole = () =>
    h("div.stack.tight", markdown(answer), sourceList(sources), facts({ "Not the same question": wordings(cached.counter_examples) }), h("h3.caption", "Votes"), votesOn(path));
  return [
    h("div.titled", h("h2", { dir: "auto" }, question), h("div.row", badges)),
    excerpt(answer),
    fold("Full answer and votes", whole),
    h(
      "div.spread",
      meta(`Served ${plural(cached.times_reused, "time")}`, ["Cached ", when(cached.created_at)], `Expires ${date(cached.expires_at)}`),
      may("reviewer") && h("div.row", button("Write a correction", leaving(correct, "The correction is saved."), { look: "small" }), button("Delete", leaving(drop, "Deleted."), { look: "small risky" })),
    ),
  ];
}
