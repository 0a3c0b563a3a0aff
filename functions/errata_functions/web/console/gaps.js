// What people ask and no correction answers.

import { confirmed, formDialog } from "../common/dialogs.js";
import { plural } from "../common/text.js";
import { badge, button, checkbox, h, toast } from "../common/ui.js";
import { settleRivals } from "./contradictions.js";
import { answerFields, answerOf, draftName } from "./editor.js";
import { emptyState, fold, heading, meta, pagedList, refresh, when, wordings } from "./parts.js";
import { publicWordingField } from "./privacy.js";
import { api } from "./session.js";

const SHOWN = 50;

export function view() {
  const empty = () => emptyState("No gaps", "Questions that no correction answers appear here, the most pressing first.");
  return [
    heading("Gaps", "Like questions with no correction, ranked by how often they are asked and voted down."),
    pagedList({ path: "api/gaps", query: { limit: SHOWN }, render: entry, empty }).element,
  ];
}

function entry(gap, remove) {
  async function correct() {
    const saved = await answer(gap);
    if (!saved) return;
    await settleRivals(saved);
    toast("The correction is saved.");
    refresh(); // the wordings that were left out are a gap of their own
  }
  async function dismiss() {
    const work = () => api.post("api/gaps/dismiss", { wording_ids: gap.wordings.map(({ id }) => id) });
    if (!(await confirmed("Dismiss this gap?", "Its counts are forgotten. It comes back if it is asked again.", "Dismiss", work))) return;
    toast("Dismissed.");
    remove();
  }
  const all = () => wordings(gap.wordings.map(({ question, asked }) => [question, asked > 0 && h("span.hint", ` · ${plural(asked, "time")}`)]));
  const votes = gap.down_votes > 0 && badge("bad", plural(gap.down_votes, "down-vote"));
  return [
    h("div.titled", h("h2", { dir: "auto" }, gap.question), h("div.row", votes, gap.asked > 0 && badge("neutral", `Asked ${plural(gap.asked, "time")}`))),
    gap.wordings.length > 1 && fold(plural(gap.wordings.length, "wording"), all),
    h(
      "div.spread",
      meta(gap.last_asked && ["Last asked ", when(gap.last_asked)]),
      h("div.row", button("Write the correction", correct, { look: "small", symbol: "pencil" }), button("Dismiss", dismiss, { look: "small" })),
    ),
  ];
}

function answer(gap) {
  const hint = h("p.hint", "Untick any that asks something else. Customers wrote them, so they are never shown to others.");
  const fields = [
    h("fieldset", h("legend", "Questions that get this answer"), hint, gap.wordings.map(({ id, question }) => checkbox(id, question, true))),
    publicWordingField(gap.question),
    answerFields({}, { variants: false }),
  ];
  const submit = (values) => {
    const wording_ids = gap.wordings.map(({ id }) => id).filter((id) => id in values);
    if (!wording_ids.length) throw new Error("Tick at least one question.");
    return api.post("api/gaps/correct", { wording_ids, public_question: values.public_question.trim() || undefined, ...answerOf(values, {}) });
  };
  return formDialog("Answer this gap", { fields, action: "Publish", draft: draftName("gap", gap.wordings[0].id), submit });
}
