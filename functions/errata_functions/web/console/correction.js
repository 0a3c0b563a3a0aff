// One correction: what it says, how it is used, and its history.

import { button, chips, notice, toast } from "../common/controls.js";
import { confirmed, formDialog } from "../common/dialogs.js";
import { h } from "../common/dom.js";
import { date, person, plural, signed } from "../common/format.js";
import { markdown } from "../common/markdown.js";
import { sourceList, sourceName } from "../common/sources.js";
import { side } from "./diff.js";
import { editCorrection } from "./editor.js";
import { historyOf } from "./history.js";
import { fold } from "./lists.js";
import { address, facts, heading, panel, refresh, statusBadges, when, wordings } from "./parts.js";
import { hasPublicWording, isPrivate, privateBadge, publicWordingField } from "./privacy.js";
import { reviewItem } from "./review-item.js";
import { api } from "./session.js";
import { votesOn } from "./votes.js";

export async function view({ id = "" }) {
  if (!/^\w+$/.test(id)) throw new Error("This address names no correction.");
  const path = `api/corrections/${id}`;
  const correction = await api.get(path);
  const waiting = correction.review_items.map((item) => h("li.stack", reviewItem({ ...item, correction }, refresh)));
  return [
    h("a.back", { href: address("corrections") }, "All corrections"),
    heading(correction.original_question, h("span.row", statusBadges(correction), isPrivate(correction, correction.original_question) && privateBadge("Private wording")), actions(correction, path)),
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
    const warning = "Its variants and its history go with it. This cannot be undone.";
    if (!(await confirmed("Delete this correction?", warning, "Delete", () => api.delete(path)))) return;
    toast("Deleted.");
    location.replace(address("corrections"));
  }
  // While something waits, approving would decide on that instead.
  const withdrawn = correction.status !== "live" && !correction.review_items.length;
  return [
    withdrawn && button("Put in service", changing(() => api.post(`${path}/approve`), "The correction is live.")),
    correction.status !== "pending" && button("Edit", changing(() => editCorrection(correction), "Saved."), { look: "primary", symbol: "pencil" }),
    button("Delete", remove, { look: "risky" }),
  ];
}

function publish({ id }, message) {
  const fields = [h("p", "A customer wrote: ", h("q.verbatim", message)), publicWordingField(message)];
  const submit = ({ public_question }) => public_question.trim() && api.patch(`api/corrections/${id}`, { public_question });
  return changing(() => formDialog("Give a public wording", { fields, action: "Publish", submit }), "Published.")();
}

function askForWording(correction) {
  const text = "This question is a customer's own message, so other people see the answer without it.";
  return notice("info", h("div.spread", text, button("Give a public wording", () => publish(correction, correction.original_question), { look: "small" })));
}

function variant(correction, wording) {
  if (!isPrivate(correction, wording)) return wording;
  return h("div.row", wording, privateBadge(), button("Publish…", () => publish(correction, wording), { look: "quiet small", "aria-description": wording }));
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
  const canRenew = correction.status === "live" && button("Renew", renew, { look: "small" });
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
