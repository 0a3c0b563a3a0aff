// The people of the team, and their personal tokens.

import { confirmed, formDialog, showOnce } from "../common/dialogs.js";
import { dateTime } from "../common/text.js";
import { badge, button, checkbox, choice, field, h, toast } from "../common/ui.js";
import { emptyState, heading, meta, pagedList, when } from "./parts.js";
import { api, may, space } from "./session.js";

const ROLES = {
  viewer: "Viewer: reads, and changes nothing",
  reviewer: "Reviewer: also corrects and reviews",
  admin: "Admin: also manages people, keys and webhooks",
};

export function view() {
  const empty = () => emptyState("Nobody has a token yet", "With a token each, the audit log shows who changed what.");
  const list = pagedList({ path: "api/people", render: entry, empty });

  async function add() {
    const fields = [
      field("Name", "name", { required: true, maxlength: 200 }),
      h("fieldset.stack.tight", h("legend", "Role"), Object.entries(ROLES).map(([role, label]) => choice("role", role, label, { checked: role === "reviewer" }))),
      field("Spaces", "spaces", { value: space.get(), required: true, hint: "Separate several with commas." }),
      may("owner") && checkbox("everywhere", "Every space instead, also those made later"),
    ];
    const submit = ({ everywhere, spaces, ...person }) =>
      api.post("api/people", { ...person, spaces: everywhere ? null : spaces.split(/[\s,]+/).filter(Boolean) });
    const made = await formDialog("Add a person", { fields, action: "Make their token", size: "narrow", draft: "person", submit });
    if (!made) return;
    list.reload();
    await showOnce("Their token", "Token", made.token, "Copy it now and pass it on safely. Errata cannot show it again.");
  }
  const explanation = "Who may use this console. Those who came through the company's sign-in are listed until it lapses.";
  return [heading("People", explanation, button("Add a person", add, { look: "primary", symbol: "plus" })), list.element];
}

function entry({ id, name, role, spaces, created_at, expires_at }, remove) {
  async function end() {
    const text = `The token of “${name}” will be refused from now on. What they changed stays.`;
    if (!(await confirmed("Remove this person?", text, "Remove", () => api.delete(`api/people/${id}`)))) return;
    toast("Removed.");
    remove();
  }
  const since = expires_at ? `Signed in until ${dateTime(expires_at)}` : ["Added ", when(created_at)];
  const about = h("div", h("h2", { dir: "auto" }, name), meta(badge("neutral", ROLES[role].split(":")[0]), spaces ? `In ${spaces.join(", ")}` : "In every space", since));
  return h("div.titled", about, button("Remove", end, { look: "small risky", "aria-description": name }));
}
