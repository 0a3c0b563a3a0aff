// Searching the corrections.

import { confirmed, formDialog } from "../common/dialogs.js";
import { dateTime, person, plural } from "../common/text.js";
import { button, chips, field, h, toast } from "../common/ui.js";
import { contextBadges } from "./circumstances.js";
import { tagsField, tagsOf, writeCorrection } from "./editor.js";
import { address, correctionLink, emptyState, excerpt, heading, meta, refresh, searchableList, statusBadges, when } from "./parts.js";
import { isPrivate, privateBadge } from "./privacy.js";
import { changeAll, selection } from "./selection.js";
import { may } from "./session.js";

const STATUSES = { "": "Any", live: "Live", scheduled: "Scheduled", ending: "Ending within two weeks", ended: "Ended", pending: "Pending", disputed: "Disputed", stale: "Stale", flagged: "Flagged", rejected: "Rejected" };

export function view({ q, status = "", tag }) {
  const filters = [
    field("Search", "q", { type: "search", value: q, placeholder: "Words in a question, answer, source or tag" }),
    field("Status", "status", { options: STATUSES, value: status }),
    field("Tag", "tag", { value: tag }),
  ];
  const nothingYet = emptyState("No corrections yet", "Fix an answer on the chat page, write one here, or import a file.");
  const { bar, box } = selection(bulkActions);
  return [
    heading("Corrections", "Answers that a person wrote, served word for word.", may("reviewer") && button("New correction", create, { look: "primary", symbol: "plus" })),
    searchableList("corrections", filters, { path: "api/corrections", query: { q, status, tag }, render: (each) => entry(each, box), above: bar, nothingYet }),
  ];
}

async function create() {
  const id = await writeCorrection();
  if (!id) return;
  toast("The correction is saved.");
  history.pushState(null, "", address("correction", { id }));
  refresh();
}

function bulkActions(ticked) {
  const change = (fields, outcome) => changeAll("api/corrections/bulk", fields, ticked(), outcome);
  const chosen = () => plural(ticked().length, "correction");
  const retag = (action, label, outcome) => () => {
    const submit = ({ tags }) => change({ action, tags: tagsOf(tags) }, outcome);
    return formDialog(`${label}: ${chosen()}`, { fields: tagsField([], true), action: label, size: "narrow", draft: action, submit });
  };
  function remove() {
    const waiting = ticked().flatMap(({ review_items }) => review_items).filter(({ kind }) => kind !== "disputed" && kind !== "stale").length;
    const text = `Their variants and history go with them${waiting ? `, and ${plural(waiting, "proposal")} waiting for review` : ""}. This cannot be undone.`;
    return confirmed(`Delete ${chosen()}?`, text, "Delete", () => change({ action: "delete" }, "Deleted"));
  }
  const look = "small";
  return [button("Add tags", retag("tag", "Add tags", "Tagged"), { look }), button("Remove tags", retag("untag", "Remove tags", "Changed"), { look }), button("Delete", remove, { look: "small risky" })];
}

const ENDING_MS = 14 * 86_400_000;

function nextDate({ timing, valid_from, valid_until, expires_at }) {
  if (timing === "scheduled") return `Starts ${dateTime(valid_from)}`;
  const end = valid_until ?? (new Date(expires_at) - Date.now() < ENDING_MS && expires_at);
  return end && `${timing === "ended" ? "Ended" : "Ends"} ${dateTime(end)}`;
}

function entry(correction, box) {
  const { id, original_question, question_variants: variants } = correction;
  const details = meta(
    `Served ${plural(correction.times_reused, "time")}`,
    variants.length > 0 && plural(variants.length, "variant"),
    nextDate(correction),
    [when(correction.corrected_at), ` by ${person(correction.corrected_by)}`],
  );
  return [
    h(
      "div.titled",
      h("div.ticked", box(correction, original_question), h("h2", correctionLink(id, original_question))),
      h("div.row", isPrivate(correction, original_question) && privateBadge("Private wording"), contextBadges(correction), statusBadges(correction)),
    ),
    excerpt(correction.correct_answer),
    h("div.spread", details, chips(correction.tags)),
  ];
}
