// Keeping memory in step with its sources and its index, and safe.

import { confirmed } from "../common/dialogs.js";
import { dateTime, number, percent, plural } from "../common/text.js";
import { button, choice, field, fill, form, h, notice, toast } from "../common/ui.js";
import { download, sliceOf, withProgress } from "./files.js";
import { facts, heading, panel } from "./parts.js";
import { releasePanel } from "./privacy.js";
import { api, may, space } from "./session.js";

const INDEX = { ready: "Ready", rebuilding: "Being rebuilt" };
const MODERATION = {
  open: "Open: corrections go live at once",
  local: "Local: fixes made on this computer's chat page go live at once, and all others wait for you",
  review: "Review: corrections wait for you",
};
const WATCH_MS = 2_000;

const currentStats = async () => (await api.get("api/corrections/stats", { days: 1 })).stats;

export async function view({ source }) {
  const stats = await currentStats();
  return [
    heading("Upkeep", "Sources, the search index and backups."),
    h("div.grid", may("reviewer") && sourcePanel(source), indexPanel(stats), may("owner") && [backupPanel(), restorePanel()]),
    may("admin") && releasePanel(),
    settingsPanel(stats),
  ];
}

function sourcePanel(named) {
  const result = h("div.optional", { role: "status" });
  const query = { space: space.get() };
  const submit = ({ source }) =>
    withProgress(result, async (report) => {
      report("Invalidating…");
      let [dropped, stale, finished] = [0, 0, false];
      while (!finished) {
        const done = await api.post("api/sources/invalidate", { source }, query);
        [dropped, stale, finished] = [dropped + done.cache_entries, stale + done.corrections, done.finished];
      }
      dispatchEvent(new Event("reviewed"));
      fill(result, notice("good", `Dropped ${plural(dropped, "cached answer")}, and marked ${plural(stale, "correction")} as stale.`));
    });
  const fields = field("Source", "source", { value: named, required: true, hint: "As answers cite it, such as pairing.md." });
  const explanation = "Drops the cached answers that cited it, and sends the corrections that cite it to review.";
  return panel("A source has changed", explanation, form({ fields, action: "Invalidate", look: "plain", submit }), result);
}

function indexPanel(first) {
  const state = h("div");
  let timer;
  function show({ index, index_backlog }) {
    fill(state, facts({ State: INDEX[index], Waiting: plural(index_backlog, "change") }));
    clearTimeout(timer);
    if (index_backlog || index === "rebuilding") timer = setTimeout(watch, WATCH_MS);
  }
  function watch() {
    if (state.isConnected) currentStats().then(show, () => (timer = setTimeout(watch, WATCH_MS)));
  }
  async function rebuild() {
    const text = "Everything in every space is read again. Questions are answered meanwhile.";
    if (!(await confirmed("Rebuild the index?", text, "Rebuild", () => api.post("api/reindex"), "primary"))) return;
    toast("The rebuild has started.");
    watch();
  }
  show(first);
  return panel("Search index", "A copy for matching by meaning, which can always be rebuilt.", state, may("owner") && h("div.buttons", button("Rebuild the index", rebuild)));
}

function thresholdAdvice({ threshold, precision, share_kept, votes }) {
  if (threshold == null) return `Not enough yet: ${plural(votes, "vote")} on answers that were matched by meaning.`;
  const needed = `${+(100 * threshold).toFixed(1)}%`;
  return `From a confidence of ${needed}, ${percent(precision)} of the matches were right, and ${percent(share_kept)} of the right ones would stay. Whoever runs Errata can change this.`;
}

function settingsPanel({ backend, moderation, threshold, ttl_days }) {
  const advice = h("span");
  api.get("api/tune").then((tuned) => fill(advice, thresholdAdvice(tuned)), (error) => fill(advice, error.message));
  const settings = {
    "Runs on": backend === "aws" ? "AWS" : "One machine",
    Moderation: MODERATION[moderation],
    "Corrections last": plural(ttl_days, "day"),
    "Confidence needed": `${+(100 * threshold).toFixed(1)}%`,
    "What the votes say": advice,
  };
  return panel("Settings", "These are set where Errata is deployed.", facts(settings));
}

// Backing up and restoring every space.

const PHASES = { checking: "Checking the backup…", clearing: "Deleting what is here…", writing: "Restoring…", migrating: "Bringing it up to date…" };
const KEPT = { newer: "newer here", revoked: "revoked since", voted_out: "voted out since", removed: "corrected or deleted since", erased: "of erased users", reviewed: "reviewed since" };

function backupPanel() {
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

function restorePanel() {
  const result = h("div.optional", { role: "status" });
  async function submit({ file, mode }) {
    const replace = mode === "replace";
    const send = (dry_run) => withProgress(result, (report) => restore(file, { replace, dry_run }, report));
    const { created_at, counts } = await send(true);
    const warning = replace ? "Everything in every space is deleted first." : "Whatever is newer here stays as it is.";
    const text = `The backup is from ${dateTime(created_at)}. ${warning} Entries: ${summary(counts)}.`;
    if (await confirmed("Restore this backup?", text, "Restore", () => true)) {
      const done = await send(false);
      const kept = Object.entries(done.kept).filter(([, count]) => count).map(([reason, count]) => `${number(count)} ${KEPT[reason] ?? reason}`);
      const left = kept.length > 0 && ` Not put back: ${kept.join(", ")}.`;
      fill(result, notice("good", `Restored: ${summary(done.counts)}.`, left, " The search index is being rebuilt."));
    }
  }
  const fields = [
    field("Backup file", "file", { type: "file", required: true }),
    h("fieldset", h("legend", "What is here now"), choice("mode", "merge", "Keep it, and add the backup", { checked: true }), choice("mode", "replace", "Delete it first, in every space")),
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
