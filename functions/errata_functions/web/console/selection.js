// Ticking entries of a list, to do the same to them all.

import { plainWords } from "../common/api.js";
import { number, plural } from "../common/text.js";
import { fill, h, toast } from "../common/ui.js";
import { refresh } from "./parts.js";
import { api, may } from "./session.js";

const AT_ONCE = 100;

/** `actions(ticked)` gives the buttons, where `ticked()` gives the entries. A viewer gets neither bar nor boxes. */
export function selection(actions) {
  if (!may("reviewer")) return { bar: null, box: () => null };
  const entries = new WeakMap();
  const boxes = () => [...document.querySelectorAll("main input.tick")];
  const ticked = () => boxes().filter((box) => box.checked).map((box) => entries.get(box));
  const tickAll = () => boxes().forEach((box) => (box.checked = all.checked));
  const all = h("input", { type: "checkbox", onclick: tickAll });
  const count = h("span.muted", { role: "status" });
  const buttons = h("div.row", { hidden: true }, actions(ticked));
  const bar = h("div.selection.row", { onchange: update }, h("label.choice", all, h("span", "Select all shown")), count, buttons);

  function update() {
    if (!bar.isConnected) return removeEventListener("listed", update);
    const chosen = ticked().length;
    all.checked = chosen > 0 && chosen === boxes().length;
    buttons.hidden = !chosen;
    fill(count, chosen > 0 && `${number(chosen)} selected`);
  }
  function box(entry, label) {
    const element = h("input.tick", { type: "checkbox", "aria-label": `Select ${label}`, onchange: update });
    entries.set(element, entry);
    return element;
  }
  addEventListener("listed", update);
  return { bar, box };
}

/** Each entry succeeds or fails alone, and the message says how many did which. */
export async function changeAll(path, change, entries, outcome) {
  const failed = [];
  for (let start = 0; start < entries.length; start += AT_ONCE) {
    const ids = entries.slice(start, start + AT_ONCE).map(({ id }) => id);
    failed.push(...(await api.post(path, { ...change, ids })).failed);
  }
  const done = `${outcome} ${plural(entries.length - failed.length, "entry", "entries")}.`;
  if (failed.length) toast(`${done} ${number(failed.length)} could not be changed: ${plainWords(failed[0].message)}`, "warn");
  else toast(done);
  refresh();
}
