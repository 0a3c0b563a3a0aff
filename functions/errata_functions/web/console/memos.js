// Up-voted answers that the model can recall as examples.

import { confirmed, formDialog } from "../common/dialogs.js";
import { memoContent, plural } from "../common/text.js";
import { badge, button, checkbox, chips, field, fill, focusOn, h, notice, toast } from "../common/ui.js";
import { draftName, tagsField, tagsOf } from "./editor.js";
import { emptyState, excerpt, fold, heading, meta, searchableList, when } from "./parts.js";
import { privateBadge } from "./privacy.js";
import { api, may } from "./session.js";

const STATUSES = {
  completed: ["good", "Ready"],
  pending: ["neutral", "Pending"],
  processing: ["info", "Processing"],
  failed: ["bad", "Failed"],
  cancelled: ["neutral", "Cancelled"],
};

export function view({ q, status = "", tag }) {
  const options = { "": "All but cancelled", ...Object.fromEntries(Object.entries(STATUSES).map(([name, [, label]]) => [name, label])) };
  const filters = [
    field("Search", "q", { type: "search", value: q, placeholder: "Words in a prompt, memo or tag" }),
    field("Status", "status", { options, value: status }),
    field("Tag", "tag", { value: tag }),
  ];
  const nothingYet = emptyState("No memos yet", "When someone marks a model's answer as correct, it becomes a memo.");
  return [
    heading("Memos", "Up-voted answers that the model can recall as examples. They are never served as they are."),
    searchableList("memos", filters, { path: "api/memos", query: { q, status, tag }, render: entry, nothingYet }),
  ];
}

function entry(first, remove) {
  const path = `api/memos/${first.id}`;
  const element = h("div.stack.tight");

  const changing = (change, message) => async () => {
    const changed = await change();
    if (!changed) return;
    toast(message);
    focusOn(show(changed));
  };
  async function drop() {
    if (!(await confirmed("Delete this memo?", "The model will no longer recall it.", "Delete", () => api.delete(path)))) return;
    toast("Deleted.");
    dispatchEvent(new Event("reviewed"));
    remove();
  }
  function show(memo) {
    const status = memo.awaits_review ? badge("warn", "Waiting for review") : badge(...STATUSES[memo.status]);
    const actions = [
      memo.error && button("Retry", changing(() => api.post(`${path}/retry`), "Queued again."), { look: "small" }),
      memo.status !== "cancelled" && button("Edit", changing(() => edit(memo, path), "Saved."), { look: "small" }),
      button("Delete", drop, { look: "small risky" }),
    ];
    const details = meta(`Recalled ${plural(memo.times_recalled, "time")}`, plural(memo.up_votes, "up-vote"), ["Made ", when(memo.created_at)]);
    return fill(
      element,
      h("div.titled", h("h2", { dir: "auto" }, memo.prompt), h("div.row", audience(memo), status)),
      memo.error && notice(memo.status === "failed" ? "bad" : "warn", memo.error),
      excerpt(memo.text ?? memo.reasoning ?? memo.sql ?? memo.python ?? memo.chart ?? ""),
      fold("Full memo", () => memoContent(memo)),
      h("div.spread", h("div.row", details, chips(memo.tags)), may("reviewer") && h("div.row", actions)),
    );
  }
  return show(first);
}

const audience = ({ shared, scope, prompt_public }) => [
  !shared && privateBadge("Not recalled for others"),
  shared && scope !== null && badge("neutral", "One scope only"),
  shared && !prompt_public && privateBadge("Private wording"),
];

function edit(memo, path) {
  const content = memo.content.replace(/^<memo>\n|\n<\/memo>$/g, "");
  const phrases = memo.phrases.join("\n");
  const fields = [
    field("Prompt", "prompt", { value: memo.prompt, rows: 2, required: true }),
    field("Content", "content", { value: content, rows: 10, required: true, hint: "Plain text, or <reasoning>, <sql>, <chart> and <python> elements." }),
    field("Search phrases", "phrases", { value: phrases, rows: 4, optional: true, hint: "Queries that should find this memo, one a line." }),
    tagsField(memo.tags),
    h(
      "fieldset",
      h("legend", "Who may see it"),
      h("p.hint", "Tick these only if it holds nothing about one customer."),
      checkbox("shared", "Recall it for other people", memo.shared),
      memo.scope !== null && checkbox("every_scope", "Recall it in every scope, not only where it was made"),
      checkbox("prompt_public", "Show its question to other people", memo.prompt_public),
    ),
  ];
  // A box turns every line end into \n.
  const ifChanged = (typed, before) => (typed === (before.replace?.(/\r\n?/g, "\n") ?? before) ? undefined : typed);
  const submit = (values) =>
    api.patch(path, {
      prompt: ifChanged(values.prompt, memo.prompt),
      content: ifChanged(values.content, content),
      phrases: ifChanged(values.phrases, phrases)?.split("\n").filter((line) => line.trim()),
      tags: tagsOf(values.tags, memo.tags),
      shared: ifChanged("shared" in values, memo.shared),
      every_scope: ifChanged("every_scope" in values, false),
      prompt_public: "prompt_public" in values,
    });
  return formDialog("Edit memo", { fields, action: "Save", draft: draftName("memo", memo.id), submit });
}
