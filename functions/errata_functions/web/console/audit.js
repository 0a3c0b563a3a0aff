// Who changed what, and when.

import { dateTime, person } from "../common/text.js";
import { button, field, h, toast, valuesOf } from "../common/ui.js";
import { download } from "./files.js";
import { correctionLink, emptyState, heading, meta, searchableList } from "./parts.js";
import { space } from "./session.js";

const THINGS = {
  correction: "Correction",
  memo: "Memo",
  cache: "Cache",
  source: "Source",
  key: "Key",
  person: "Person",
  webhook: "Webhook",
  user: "End user",
  index: "Search index",
};
const ACTORS = { errata: "Errata itself" };
const FIELDS = { correct_answer: "answer", original_question: "question", correct_answer_source: "source", expires_at: "expiry", elements: "content" };

export function view(parameters) {
  const query = { space: "", ...parameters };
  const fields = [
    field("Who", "actor", { value: query.actor, type: "search" }),
    field("What", "thing", { value: query.thing, options: { "": "Anything", ...THINGS } }),
    field("Where", "space", { value: query.space, options: { "": "All my spaces", [query.space || space.get()]: query.space || space.get() } }),
    field("From", "since", { value: query.since, type: "date" }),
    field("To", "until", { value: query.until, type: "date" }),
  ];
  const nothingYet = emptyState("Nothing has been changed yet", "Every change will be listed here.");
  const [filters, list] = searchableList("audit", fields, { path: "api/audit", query, render: entry, nothingYet });
  const save = async () => toast(`Saved ${await download("api/audit/export", valuesOf(filters), () => {})}.`);
  return [heading("Audit log", "Who changed what, the latest first. The filter's days are those of UTC.", button("Download as CSV", save)), filters, list];
}

function entry({ at, space: place, actor, action, thing, thing_id, name, fields, version, cause }) {
  const title = name ?? (thing === "source" && thing_id);
  const opens = thing === "correction" && action !== "deleted" && place === space.get();
  const changed = fields.map((each) => FIELDS[each] ?? each.replaceAll("_", " ")).join(", ");
  return h(
    "div",
    h("h2", `${THINGS[thing] ?? thing} ${action}`),
    title && h("p", { dir: "auto" }, opens ? correctionLink(thing_id, title) : title),
    meta(
      `By ${ACTORS[actor] ?? person(actor)}${cause ? `, in a ${cause}` : ""}`,
      h("time", { datetime: at }, dateTime(at)),
      place !== "*" && `Space ${place}`,
      version && `Version ${version}`,
      action === "changed" && `Changed: ${changed}`,
    ),
  );
}
