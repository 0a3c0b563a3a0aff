// Backing up and restoring every space.

import { button, notice } from "../common/controls.js";
import { confirmed } from "../common/dialogs.js";
import { fill, h } from "../common/dom.js";
import { dateTime, number, plural } from "../common/format.js";
import { choice, field, form } from "../common/forms.js";
import { download, sliceOf, withProgress } from "./files.js";
import { panel } from "./parts.js";
import { api } from "./session.js";

const PHASES = { checking: "Checking the backup…", clearing: "Deleting what is here…", writing: "Restoring…" };

export function backupPanel() {
  const result = h("div.optional", { role: "status" });
  const backUp = () =>
    withProgress(result, async (report) => {
      report("Backing up…");
      const name = await download("api/backup", { space: null }, ({ entries }) => report(`Fetched ${plural(entries, "entry", "entries")}…`));
      fill(result, notice("good", `Saved ${name}.`));
    });
  const text = h("p", "The file holds what users typed and the hashes of the keys, so keep it private.");
  return panel("Back up", "Everything, in every space.", text, h("div.buttons", button("Download a backup", backUp)), result);
}

export function restorePanel() {
  const result = h("div.optional", { role: "status" });
  async function submit({ file, mode }) {
    const replace = mode === "replace";
    const send = (dry_run) => withProgress(result, (report) => restore(file, { replace, dry_run }, report));
    const { created_at, counts } = await send(true);
    const warning = replace ? "Everything in every space is deleted first." : "Its entries overwrite those with the same id.";
    const text = `The backup is from ${dateTime(created_at)}. ${warning} Entries: ${summary(counts)}.`;
    if (await confirmed("Restore this backup?", text, "Restore", () => true)) {
      const done = await send(false);
      fill(result, notice("good", `Restored: ${summary(done.counts)}. The search index is being rebuilt.`));
    }
  }
  const fields = [
    field("Backup file", "file", { type: "file", required: true }),
    h("fieldset", h("legend", "What is here now"), choice("mode", "merge", "Keep it, and add the backup", true), choice("mode", "replace", "Delete it first, in every space")),
  ];
  return panel("Restore", "The whole file is checked before anything is written.", form({ fields, action: "Check the backup", look: "plain", submit }), result);
}

const summary = (counts) => Object.entries(counts).filter(([, count]) => count).map(([name, count]) => `${number(count)} ${name}`).join(", ") || "none";

async function restore(file, options, report) {
  let state = { phase: "checking", offset: 0, cursor: null };
  do {
    report(options.dry_run ? PHASES.checking : PHASES[state.phase], state.offset / file.size);
    const body = { ...options, data: await sliceOf(file, state.offset), size: file.size, cursor: state.cursor };
    state = await api.post("api/restore", body, { space: null });
  } while (state.cursor);
  return state;
}
