// What one customer typed or was told is shown to nobody else, until a reviewer decides that it may be.

import { confirmed } from "../common/dialogs.js";
import { plural } from "../common/text.js";
import { badge, button, checkbox, field, fill, form, h, notice } from "../common/ui.js";
import { withProgress } from "./files.js";
import { panel } from "./parts.js";
import { api, space } from "./session.js";

const KINDS = {
  cache: ["cached answer", "Cached answers: serve them to anyone who asks"],
  memos: ["memo", "Memos: let the model recall them for anyone"],
};

export const isPrivate = (correction, wording) => Boolean(correction.private_wordings?.includes(wording));
export const privateBadge = (label = "Private") => badge("warn", label);
export const hasPublicWording = (correction) =>
  [correction.original_question, ...correction.question_variants].some((wording) => !isPrivate(correction, wording));

/** Asks how a customer's message may be put to others. It starts empty, so that nothing is published unread. */
export function publicWordingField(message, value) {
  const hint = "Others see this, never the customer's message. Leave out names, addresses and order numbers. If it is empty, they see only the answer.";
  const element = field("Public wording", "public_question", { value, optional: true, hint });
  const box = element.querySelector("input");
  const copy = () => {
    box.value = message.replace(/\s+/g, " ");
    box.dispatchEvent(new Event("input", { bubbles: true }));
    box.focus();
  };
  element.append(h("div", button("Start from the customer's words", copy, { look: "small" })));
  return element;
}

export function releasePanel() {
  const result = h("div.optional", { role: "status" });
  const query = { space: space.get() };
  const release = (kinds, dry_run) =>
    withProgress(result, async (report) => {
      report(dry_run ? "Counting…" : "Releasing…");
      const totals = Object.fromEntries(kinds.map((kind) => [kind, 0]));
      let cursor;
      do {
        const done = await api.post("api/release", { kinds, dry_run, cursor }, query);
        for (const kind of kinds) totals[kind] += done[kind];
        cursor = done.next_cursor;
      } while (cursor);
      return kinds.filter((kind) => totals[kind]).map((kind) => plural(totals[kind], KINDS[kind][0])).join(", ");
    });
  async function submit(values) {
    const kinds = Object.keys(values);
    if (!kinds.length) throw new Error("Tick what you want to release.");
    const held = await release(kinds, true);
    if (!held) return fill(result, notice("info", "Nothing of that kind is held back."));
    const warning = `Held back: ${held}. If any of it holds a customer's name, account or order, other customers will be able to read that. This cannot be undone.`;
    if (await confirmed("Release these to everyone?", warning, "Release", () => true))
      fill(result, notice("good", `Released: ${(await release(kinds, false)) || "nothing"}.`));
  }
  const fields = h("fieldset", h("legend", "Release"), Object.entries(KINDS).map(([kind, [, label]]) => checkbox(kind, label)));
  const explanation = "An earlier version of Errata did not record whom its answers were meant for, so what it stored is kept from other askers.";
  return panel("Stored by an earlier version", explanation, form({ fields, action: "Count them", look: "plain", submit }), result);
}
