// App keys.

import { confirmed, formDialog, showOnce } from "../common/dialogs.js";
import { button, checkbox, field, h, toast } from "../common/ui.js";
import { emptyState, heading, meta, pagedList, when } from "./parts.js";
import { api, space, SPACE_NAME } from "./session.js";

export function view() {
  const empty = () => emptyState("No keys yet", "An app needs a key to ask and give feedback for its own users.");
  const list = pagedList({ path: "api/keys", query: { space: null }, render: entry, empty });

  async function create() {
    const fields = [
      field("Name", "name", { required: true, hint: "What will use it, such as Help centre." }),
      field("Space", "space", { ...SPACE_NAME, value: space.get() }),
      checkbox("shared", "This app's answers hold nothing personal: serve them to other people too"),
    ];
    const submit = (values) => api.post("api/keys", { ...values, shared: "shared" in values });
    const made = await formDialog("New key", { fields, action: "Create key", size: "narrow", draft: "key", submit });
    if (!made) return;
    list.reload();
    await showOnce("Your new key", "Key", made.key, "Copy it now. Errata keeps only its hash, and cannot show it again.");
  }
  return [
    heading("Keys", "The keys of all your spaces. A key lets an app use one space, and nothing of this console.", button("New key", create, { look: "primary", symbol: "plus" })),
    list.element,
  ];
}

function entry({ id, name, space: bound, shared, created_at }, remove) {
  async function revoke() {
    if (!(await confirmed("Revoke this key?", `Whatever uses “${name}” will be refused from now on.`, "Revoke", () => api.delete(`api/keys/${id}`)))) return;
    toast("Revoked.");
    remove();
  }
  const about = h("div", h("h2", { dir: "auto" }, name), meta(`Space ${bound}`, shared ? "Its answers are shared" : "Its answers are private", ["Made ", when(created_at)]));
  return h("div.titled", about, button("Revoke", revoke, { look: "small risky", "aria-description": name }));
}
