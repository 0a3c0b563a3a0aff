// The addresses that are told of this space's events.

import { confirmed, formDialog, showOnce } from "../common/dialogs.js";
import { plural } from "../common/text.js";
import { button, checkbox, field, h, notice, toast } from "../common/ui.js";
import { emptyState, heading, meta, pagedList, refresh, when } from "./parts.js";
import { api } from "./session.js";

const EVENTS = {
  "proposal.waiting": "A proposal waits for review",
  "answer.flagged": "An answer is flagged or disputed",
  "correction.changed": "A correction changed",
};

export function view() {
  const empty = () => emptyState("No webhooks yet", "A webhook lets another system react when something happens here.");
  const list = pagedList({ path: "api/webhooks", render: entry, empty });

  async function create() {
    const fields = [
      field("Address", "url", { type: "url", required: true, hint: "Whoever runs the other system can give it to you." }),
      h("fieldset.stack.tight", h("legend", "Tell it when"), Object.entries(EVENTS).map(([name, label]) => checkbox(name, label, true))),
    ];
    const submit = ({ url, ...chosen }) => {
      if (!Object.keys(chosen).length) throw new Error("Choose at least one event.");
      return api.post("api/webhooks", { url, events: Object.keys(chosen) });
    };
    const made = await formDialog("New webhook", { fields, action: "Create webhook", size: "narrow", draft: "webhook", submit });
    if (!made) return;
    list.reload();
    await showOnce("The webhook's secret", "Secret", made.secret, "Copy it now: the other system checks each message with it. Errata will not show it again.");
  }
  return [heading("Webhooks", "Other systems that are told what happens in this space.", button("New webhook", create, { look: "primary", symbol: "plus" })), list.element];
}

function entry({ id, url, events, waiting, latest_attempt: latest }, remove) {
  async function ping() {
    const { error } = await api.post(`api/webhooks/${id}/ping`);
    refresh();
    toast(error ?? "The test message arrived.", error ? "bad" : "good");
  }
  async function end() {
    if (!(await confirmed("Delete this webhook?", "It will be told nothing more, not even what still waits for it.", "Delete", () => api.delete(`api/webhooks/${id}`)))) return;
    toast("Deleted.");
    remove();
  }
  const state = [latest && !latest.error && ["Last reached ", when(latest.at)], waiting && `${plural(waiting, "message")} waiting`];
  const about = h("div", h("h2", url), meta(...events.map((name) => EVENTS[name]), ...state));
  const actions = h("div.row", button("Send a test", ping, { look: "small", "aria-description": url }), button("Delete", end, { look: "small risky", "aria-description": url }));
  return [h("div.titled", about, actions), latest?.error && notice("warn", "Last tried ", when(latest.at), `. ${latest.error}`)];
}
