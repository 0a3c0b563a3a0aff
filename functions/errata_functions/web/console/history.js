// A correction's versions, each compared with the current one.

import { badge, button, toast } from "../common/controls.js";
import { confirmed } from "../common/dialogs.js";
import { h } from "../common/dom.js";
import { person } from "../common/format.js";
import { comparison } from "./diff.js";
import { pagedList } from "./lists.js";
import { meta, refresh, when } from "./parts.js";
import { api } from "./session.js";

const FIELDS = {
  original_question: "question",
  correct_answer: "answer",
  question_variants: "other ways to ask",
  counter_examples: "not the same question",
  correct_answer_source: "source",
  tags: "tags",
};

export function historyOf(current) {
  const render = (old) => entry(old, current);
  const empty = () => h("p.muted", "No earlier version is stored.");
  return pagedList({ path: `api/corrections/${current.id}/history`, query: { limit: 10 }, render, empty, look: "plain" }).element;
}

function entry(old, current) {
  const name = `Version ${old.version}`;
  async function revert() {
    const work = () => api.post(`api/corrections/${current.id}/revert`, { version: old.version });
    const text = "Its answer, variants, counter-examples, source and tags go live at once.";
    if (!(await confirmed(`Revert to version ${old.version}?`, text, "Revert", work, "primary"))) return;
    toast(`Reverted to version ${old.version}.`);
    refresh();
  }
  const isCurrent = old.version === current.version;
  const action = isCurrent ? badge("neutral", "Current") : button(`Revert to version ${old.version}`, revert, { look: "small" });
  const title = h("div.row", h("h3", name), meta([when(old.corrected_at), ` by ${person(old.corrected_by)}`]));
  return [h("div.spread", title, action), !isCurrent && differences(name, old, current)];
}

function differences(name, old, current) {
  const text = (value) => [value ?? []].flat().join("\n");
  const changed = Object.entries(FIELDS).filter(([field]) => text(old[field]) !== text(current[field]));
  if (!changed.length) return h("p.hint", "The same as the current version.");
  return changed.map(([field, label]) => comparison([`${name}: ${label}`, text(old[field])], [`Current: ${label}`, text(current[field])]));
}
