// One correction: what it says, how it is used, and its history.

import { confirmed, formDialog } from "../common/dialogs.js";
import { comparison, side } from "../common/diff.js";
import { date, markdown, person, plural, signed, sourceList, sourceName } from "../common/text.js";
import { badge, button, chips, h, notice, toast } from "../common/ui.js";
import { draftName, editCorrection } from "./editor.js";
import { address, facts, fold, heading, meta, pagedList, panel, refresh, statusBadges, votesOn, when, wordings } from "./parts.js";
import { hasPublicWording, isPrivate, privateBadge, publicWordingField } from "./privacy.js";
import { reviewItem } from "./review.js";
import { api, may } from "./session.js";

export async function view({ id = "" }) {
  if (!/^\w+$/.test(id)) throw new Error("This address names no correction.");
  const path = `api/corrections/${id}`;
  const correction = await api.get(path);
  const waiting = correction.review_items.map((item) => h("li.stack", reviewItem({ ...item, correction }, refresh)));
  return [
    h("a.back", { href: address("corrections") }, "All corrections"),
    heading(correction.original_question, h("span.row", statusBadges(correction), isPrivate(correction, correction.original_question) && privateBadge("Private wording")), may("reviewer") && actions(correction, path)),
    correction.version > 0 && !hasPublicWording(correction) && askForWording(correction),
    h("div.grid.uneven", answer(correction), panel("Details", null, details(correction, path), fold("Votes", () => votesOn(path)))),
    waiting.length > 0 && h("ul.entries.cards", { "aria-label": "Waiting for review" }, waiting),
    correction.version > 0 && panel("History", "Reverting makes a new version, so nothing is lost.", historyOf(correction)),
  ];
}

/** A button's work: if `change` gives something, say so and show the result. */
const changing = (change, message) => async () => {
  if (!(await change())) return;
  toast(message);
  refresh();
};

function actions(correction, path) {
  async function remove() {
    const waiting = (await api.get(path)).review_items.filter(({ kind }) => kind !== "disputed" && kind !== "stale").length;
    const proposals = waiting ? ` So ${waiting === 1 ? "does" : "do"} ${plural(waiting, "proposal")} waiting for review.` : "";
    const warning = `Its variants and its history go with it.${proposals} This cannot be undone.`;
    if (!(await confirmed("Delete this correction?", warning, "Delete", () => api.delete(path)))) return;
    toast("Deleted.");
    history.replaceState(null, "", address("corrections"));
    refresh();
  }
  const edit = changing(() => editCorrection(correction), "Saved.");
  // While something waits, approving would decide on that instead.
  const withdrawn = correction.status !== "live" && !correction.review_items.length;
  return [
    withdrawn && button("Put in service", changing(() => api.post(`${path}/approve`), "The correction is live.")),
    correction.status !== "pending" && button("Edit", edit, { look: "primary", symbol: "pencil" }),
    button("Delete", remove, { look: "risky" }),
  ];
}

function publish({ id }, message) {
  const fields = [h("p", "A customer wrote: ", h("q.verbatim", message)), publicWordingField(message)];
  const submit = ({ public_question }) => public_question.trim() && api.patch(`api/corrections/${id}`, { public_question });
  return changing(() => formDialog("Give a public wording", { fields, action: "Publish", draft: draftName("publish", id, message), submit }), "Published.")();
}

function askForWording(correction) {
  const text = "This question is a customer's own message, so other people see the answer without it.";
  return notice("info", h("div.spread", text, may("reviewer") && button("Give a public wording", () => publish(correction, correction.original_question), { look: "small" })));
}

function variant(correction, wording) {
  if (!isPrivate(correction, wording)) return wording;
  return h("div.row", wording, privateBadge(), may("reviewer") && button("Publish…", () => publish(correction, wording), { look: "quiet small", "aria-description": wording }));
}

function answer(correction) {
  const { wrong_answer, wrong_answer_sources } = correction;
  const replaced = () => h("div.stack.tight", side("The assistant said", wrong_answer), sourceList(wrong_answer_sources));
  return panel(
    "Answer",
    null,
    markdown(correction.correct_answer),
    facts({ "Other ways to ask": wordings(correction.question_variants.map((wording) => variant(correction, wording))), "Not the same question": wordings(correction.counter_examples) }),
    wrong_answer && fold("The wrong answer", replaced),
  );
}

function details(correction, path) {
  const renew = changing(() => api.patch(path, { renew: true }), "Renewed.");
  const canRenew = correction.status === "live" && may("reviewer") && button("Renew", renew, { look: "small" });
  return facts({
    Source: correction.correct_answer_source && sourceName(correction.correct_answer_source),
    Tags: chips(correction.tags),
    Served: plural(correction.times_reused, "time"),
    "Last served": correction.last_used && when(correction.last_used),
    "Vote score": signed(correction.feedback_score),
    Changed: [when(correction.corrected_at), ` by ${person(correction.corrected_by)}`],
    Expires: correction.expires_at && h("span.row", date(correction.expires_at), canRenew),
  });
}

// A correction's versions, each compared with the current one.

const FIELDS = {
  original_question: "question",
  correct_answer: "answer",
  question_variants: "other ways to ask",
  counter_examples: "not the same question",
  correct_answer_source: "source",
  tags: "tags",
};

function historyOf(current) {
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
  const action = isCurrent ? badge("neutral", "Current") : may("reviewer") && button(`Revert to version ${old.version}`, revert, { look: "small" });
  const title = h("div.row", h("h3", name), meta([when(old.corrected_at), ` by ${person(old.corrected_by)}`]));
  return [h("div.spread", title, action), !isCurrent && differences(name, old, current)];
}

function differences(name, old, current) {
  const text = (value) => [value ?? []].flat().join("\n");
  const changed = Object.entries(FIELDS).filter(([field]) => text(old[field]) !== text(current[field]));
  if (!changed.length) return h("p.hint", "The same as the current version.");
  return changed.map(([field, label]) => comparison([`${name}: ${label}`, text(old[field])], [`Current: ${label}`, text(current[field])]));
}
