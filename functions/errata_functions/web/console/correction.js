// One correction: what it says, how it is used, and its history.

import { confirmed, formDialog } from "../common/dialogs.js";
import { comparison, side } from "../common/diff.js";
import { date, markdown, person, plural, signed, sourceList, sourceName } from "../common/text.js";
import { badge, button, chips, h, notice, toast } from "../common/ui.js";
import { circumstancesText, contextBadges, isGeneral, period } from "./circumstances.js";
import { draftName, editCorrection, writeCorrection } from "./editor.js";
import { address, correctionLink, excerpt, facts, fold, heading, meta, pagedList, panel, refresh, statusBadges, votesOn, when, wordings } from "./parts.js";
import { hasPublicWording, isPrivate, privateBadge, publicWordingField } from "./privacy.js";
import { reviewItem } from "./review.js";
import { api, may } from "./session.js";

export async function view({ id = "" }) {
  if (!/^\w+$/.test(id)) throw new Error("This address names no correction.");
  const path = `api/corrections/${id}`;
  const [correction, siblings] = await Promise.all([api.get(path), api.get(`${path}/siblings`)]);
  const waiting = correction.review_items.map((item) => h("li.stack", reviewItem({ ...item, correction }, refresh)));
  return [
    h("a.back", { href: address("corrections") }, "All corrections"),
    heading(correction.original_question, h("span.row", statusBadges(correction), contextBadges(correction), isPrivate(correction, correction.original_question) && privateBadge("Private wording")), may("reviewer") && actions(correction, path)),
    correction.version > 0 && !hasPublicWording(correction) && askForWording(correction),
    h("div.grid.uneven", answer(correction), panel("Details", null, details(correction, path), fold("Votes", () => votesOn(path)))),
    waiting.length > 0 && h("ul.entries.cards", { "aria-label": "Waiting for review" }, waiting),
    correction.version > 0 && allAnswers(correction, siblings.items),
    correction.version > 0 && may("reviewer") && panel("How it was asked", "The wordings that it was served for, or that the model answered with it in hand.", hitsOf(path)),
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
    Applies: period(correction),
    Served: plural(correction.times_reused, "time"),
    "Last served": correction.last_used && when(correction.last_used),
    "Vote score": signed(correction.feedback_score),
    Changed: [when(correction.corrected_at), ` by ${person(correction.corrected_by)}`],
    Expires: correction.expires_at && h("span.row", date(correction.expires_at), canRenew),
  });
}

// One question's answers, for each context and date.

function allAnswers(own, siblings) {
  const question = own.original_question;
  const write = () => writeCorrection({ original_question: question }, { title: "Another answer", special: true, fromCustomer: isPrivate(own, question) });
  const add = may("reviewer") && h("div", button("Add another answer", changing(write, "The correction is saved."), { symbol: "plus" }));
  const sibling = (each) => {
    const name = isGeneral(each) ? "For everyone else" : circumstancesText(each).replaceAll("\n", ", ");
    const title = each.id === own.id ? [name, h("span.hint", " (this one)")] : correctionLink(each.id, name);
    return h("li.stack", h("div.titled", h("h3", title), h("div.row", statusBadges(each))), excerpt(each.correct_answer));
  };
  if (siblings.length < 2 && !add) return null;
  const explanation = "A question can have an answer for each plan, product or region, and one that starts later. The most specific is served.";
  return panel("Answers to this question", explanation, siblings.length > 1 && h("ul.entries.plain", siblings.map(sibling)), add);
}

// The wordings that led to it.

const KNOWN_AS = { wording: ["good", "A way to ask it"], counter_example: ["neutral", "Not the same question"] };

function hitsOf(path) {
  const empty = () => h("p.muted", "Nobody has asked it lately.");
  return pagedList({ path: `${path}/hits`, render: (hit) => hitEntry(hit, path), empty, look: "plain" }).element;
}

function hitEntry({ id, question, served, guided, up_votes, down_votes, known_as }, path) {
  const teach = (label, make) => {
    async function work() {
      const { version } = await api.post(`${path}/hits/${id}`, { make });
      const undo = changing(() => api.post(`${path}/revert`, { version: version - 1 }), "Undone.");
      toast("Saved.", "good", undo);
      refresh();
    }
    return button(label, work, { look: "small", "aria-description": question });
  };
  const counts = [[served, "Served"], [guided, "Guided"]].map(([count, verb]) => count > 0 && `${verb} ${plural(count, "time")}`);
  const votes = [[up_votes, "up-vote"], [down_votes, "down-vote"]].map(([count, noun]) => count > 0 && plural(count, noun));
  const verdict = known_as ? badge(...KNOWN_AS[known_as]) : [teach("Same question", "variant"), teach("Not the same question", "counter_example")];
  return h("div.titled", h("div", h("p", { dir: "auto" }, question), meta(...counts, ...votes)), h("div.row", verdict));
}

// A correction's versions, each compared with the current one.

const FIELDS = {
  original_question: "question",
  correct_answer: "answer",
  question_variants: "other ways to ask",
  counter_examples: "not the same question",
  correct_answer_source: "source",
  tags: "tags",
  circumstances: "context and dates",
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
    const text = "Its answer, variants, counter-examples, source, tags, context and dates go live at once.";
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
  const text = (version, field) => (field === "circumstances" ? circumstancesText(version) : [version[field] ?? []].flat().join("\n"));
  const changed = Object.entries(FIELDS).filter(([field]) => text(old, field) !== text(current, field));
  if (!changed.length) return h("p.hint", "The same as the current version.");
  return changed.map(([field, label]) => comparison([`${name}: ${label}`, text(old, field)], [`Current: ${label}`, text(current, field)]));
}
