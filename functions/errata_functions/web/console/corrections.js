// Searching the corrections.

import { person, plural } from "../common/text.js";
import { button, chips, field, h, toast } from "../common/ui.js";
import { writeCorrection } from "./editor.js";
import { address, correctionLink, emptyState, excerpt, heading, meta, refresh, searchableList, statusBadges, when } from "./parts.js";
import { isPrivate, privateBadge } from "./privacy.js";
import { may } from "./session.js";

const STATUSES = { "": "Any", live: "Live", pending: "Pending", disputed: "Disputed", stale: "Stale", flagged: "Flagged", rejected: "Rejected" };

export function view({ q, status = "", tag }) {
  const filters = [
    field("Search", "q", { type: "search", value: q, placeholder: "Words in a question, answer, source or tag" }),
    field("Status", "status", { options: STATUSES, value: status }),
    field("Tag", "tag", { value: tag }),
  ];
  const nothingYet = emptyState("No corrections yet", "Fix an answer on the chat page, write one here, or import a file.");
  return [
    heading("Corrections", "Answers that a person wrote, served word for word.", may("reviewer") && button("New correction", create, { look: "primary", symbol: "plus" })),
    searchableList("corrections", filters, { path: "api/corrections", query: { q, status, tag }, render: entry, nothingYet }),
  ];
}

async function create() {
  const saved = await writeCorrection();
  if (!saved) return;
  toast("The correction is live.");
  history.pushState(null, "", address("correction", { id: saved.id }));
  refresh();
}

function entry(correction) {
  const { id, original_question, question_variants: variants } = correction;
  const details = meta(
    `Served ${plural(correction.times_reused, "time")}`,
    variants.length > 0 && plural(variants.length, "variant"),
    [when(correction.corrected_at), ` by ${person(correction.corrected_by)}`],
  );
  return [
    h("div.titled", h("h2", correctionLink(id, original_question)), h("div.row", isPrivate(correction, original_question) && privateBadge("Private wording"), statusBadges(correction))),
    excerpt(correction.correct_answer),
    h("div.spread", details, chips(correction.tags)),
  ];
}
