// Keeping memory in step with its sources and its index, and safe.

import { button, notice, toast } from "../common/controls.js";
import { confirmed } from "../common/dialogs.js";
import { fill, h } from "../common/dom.js";
import { plural } from "../common/format.js";
import { field, form } from "../common/forms.js";
import { backupPanel, restorePanel } from "./backup.js";
import { withProgress } from "./files.js";
import { facts, heading, panel } from "./parts.js";
import { releasePanel } from "./privacy.js";
import { api, space } from "./session.js";

const INDEX = { ready: "Ready", rebuilding: "Being rebuilt", needs_reindex: "Must be rebuilt" };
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
    h("div.grid", sourcePanel(source), indexPanel(stats), backupPanel(), restorePanel()),
    releasePanel(),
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
  function show({ index, index_backlog, embedder }) {
    fill(state, facts({ State: INDEX[index], Backlog: plural(index_backlog, "write"), Embedder: embedder }));
    clearTimeout(timer);
    if (index_backlog || index === "rebuilding") timer = setTimeout(watch, WATCH_MS);
  }
  function watch() {
    if (state.isConnected) currentStats().then(show, () => (timer = setTimeout(watch, WATCH_MS)));
  }
  async function rebuild() {
    const text = "Everything in every space is embedded again. Questions are answered meanwhile.";
    if (!(await confirmed("Rebuild the index?", text, "Rebuild", () => api.post("api/reindex"), "primary"))) return;
    toast("The rebuild has started.");
    watch();
  }
  show(first);
  return panel("Search index", "A copy for matching by meaning, which can always be rebuilt.", state, h("div.buttons", button("Rebuild the index", rebuild)));
}

function settingsPanel({ backend, moderation, matcher, threshold, ttl_days }) {
  const advice = h("span");
  api.get("api/tune").then(({ message }) => fill(advice, message), (error) => fill(advice, error.message));
  const settings = {
    "Runs on": backend === "aws" ? "AWS" : "One machine",
    Moderation: MODERATION[moderation],
    "Corrections last": plural(ttl_days, "day"),
    Matcher: `${matcher}, with a threshold of ${threshold}`,
    "Threshold advice": advice,
  };
  return panel("Settings", "These are set where Errata is deployed.", facts(settings));
}
