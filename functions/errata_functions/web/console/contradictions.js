// Pairs of corrections that seem to ask the same thing, and answer it differently.

import { confirmed, openDialog } from "../common/dialogs.js";
import { comparison } from "../common/diff.js";
import { button, h, notice, toast } from "../common/ui.js";
import { contextBadges } from "./circumstances.js";
import { correctionLink, emptyState, heading, pagedList, refresh } from "./parts.js";
import { api, may } from "./session.js";

export function view() {
  const empty = () => emptyState("No contradictions", "Corrections that seem to ask the same thing with different answers appear here.");
  return [
    heading("Contradictions", "A question that fits two different answers gets neither as verified."),
    pagedList({ path: "api/contradictions", render: entry, empty, look: "cards" }).element,
  ];
}

function entry({ id, first, second }, remove) {
  const keep = (kept, other) => async () => {
    if (!(await merge(kept, other))) return;
    toast("Merged.");
    refresh(); // the one that went may have been in other pairs
  };
  async function dismiss() {
    const text = "Both stay as they are. The pair leaves this list until one of the answers changes.";
    if (!(await confirmed("Do they ask different things?", text, "Keep both", () => api.delete(`api/contradictions/${id}`), "primary"))) return;
    toast("Both are kept.");
    remove();
  }
  const title = (label, each) => h("h2", `${label}: `, correctionLink(each.id, each.original_question));
  return [
    h("div.sides", title("First", first), title("Second", second)),
    Object.keys(first.context).length > 0 && h("div.row", contextBadges(first)),
    comparison(["First answer", first.correct_answer], ["Second answer", second.correct_answer]),
    may("reviewer") &&
      h("div.row", button("Keep the first answer", keep(first, second)), button("Keep the second answer", keep(second, first)), button("They ask different things", dismiss)),
  ];
}

function merge(kept, other) {
  const text = [h("q", other.original_question), " will get the answer to ", h("q", kept.original_question), ". Its own answer and history are deleted. This cannot be undone."];
  return confirmed("Merge the two?", text, "Merge", () => api.post(`api/corrections/${kept.id}/merge`, { other_id: other.id }));
}

/** After a correction was saved: offers to merge it with each rival. Resolves with the id of the one that stays. */
export async function settleRivals({ id, contradictions }) {
  const path = (each) => `api/corrections/${each}`;
  for (const rival of contradictions) {
    const [own, other] = await Promise.all([api.get(path(id)), api.get(path(rival.id))]);
    const content = (close) => {
      const keep = (kept, gone) => async () => (await merge(kept, gone)) && close(kept.id);
      return h(
        "div.stack",
        notice("warn", "Your correction is saved, but ", h("q", other.original_question), " seems to ask the same thing and has another answer."),
        comparison(["Its answer", other.correct_answer], ["Your answer", own.correct_answer]),
        h("div.buttons", button("Keep both for now", () => close()), button("Keep its answer", keep(other, own)), button("Keep my answer", keep(own, other), { look: "primary" })),
      );
    };
    const stays = (await openDialog("Two answers to one question?", content)) ?? id;
    if (stays !== id) return stays;
  }
  return id;
}
