// Picks the space that the console shows.

import { button } from "../common/controls.js";
import { formDialog } from "../common/dialogs.js";
import { fill, h } from "../common/dom.js";
import { field } from "../common/forms.js";
import { api, space } from "./session.js";

export const SPACE_NAME = {
  required: true,
  pattern: String.raw`[A-Za-z0-9][A-Za-z0-9._\-]{0,63}`,
  hint: "Up to 64 letters, digits, dots, dashes and underscores.",
};

export function spacePicker(changed) {
  const known = new Set(["default", space.get()]);
  const picker = field("Space", "space", { options: {}, onchange: () => choose(select.value) });
  const select = picker.querySelector("select");

  function list() {
    fill(select, [...known].sort().map((name) => h("option", name)));
    select.value = space.get();
  }
  function choose(name) {
    known.add(name);
    space.set(name);
    list();
    changed();
  }
  // Spaces are not registered anywhere; those that apps use are known by their keys.
  async function discover() {
    const page = await api.get("api/keys", { space: null, limit: 200 }).catch(() => ({ items: [] }));
    for (const key of page.items) known.add(key.space);
    if (known.size > select.length) list();
  }
  function other() {
    const fields = [h("p.muted", "A space holds one assistant's memory. It exists as soon as something is stored in it."), field("Name", "name", SPACE_NAME)];
    return formDialog("Open another space", { fields, action: "Open", size: "narrow", submit: ({ name }) => choose(name) });
  }

  list();
  discover();
  select.addEventListener("focus", discover);
  return h("div.spaces", picker, button("", other, { symbol: "plus", "aria-label": "Open another space", title: "Open another space" }));
}
