// Labelled fields, and forms that keep what was typed when saving fails.

import { failure, whileBusy } from "./controls.js";
import { fill, h, newId } from "./dom.js";

/** A box of several lines if it has `rows`, a drop-down list if it has `options` ({value: label}). */
export function field(label, name, { value = "", hint, options, optional, ...attributes } = {}) {
  const id = newId();
  const common = { id, name, "aria-describedby": hint && `${id}-hint`, ...attributes };
  const control = options
    ? h("select", common, Object.entries(options).map(([value, text]) => h("option", { value }, text)))
    : h(attributes.rows ? "textarea" : "input", { dir: "auto", autocomplete: "off", ...common });
  control.value = value ?? "";
  const caption = h("label", { for: id }, label, optional && h("span.muted", " (optional)"));
  return h("div.field", caption, control, hint && h("p.hint", { id: `${id}-hint` }, hint));
}

export const choice = (name, value, label, checked) =>
  h("label.choice", h("input", { type: "radio", name, value, checked }), h("span", label));

export const checkbox = (name, label, checked) =>
  h("label.choice", h("input", { type: "checkbox", name, checked }), h("span", label));

export const valuesOf = (element) => Object.fromEntries(new FormData(element));
export const lines = (text) => text.split("\n").map((line) => line.trim()).filter(Boolean);

/** `submit` gets the values by name. What it throws is shown above the buttons. */
export function form({ fields, action, look = "primary", beside, layout = "stack", submit }) {
  const problem = h("div.problem");
  const send = h(`button.button.${look}`, { type: "submit" }, action);
  const onsubmit = (event) => {
    event.preventDefault();
    whileBusy(send, async () => {
      fill(problem);
      try {
        await submit(valuesOf(element));
      } catch (error) {
        fill(problem, failure(inPlainWords(error, element))).scrollIntoView({ block: "nearest" });
      }
    });
  };
  const element = h(`form.${layout}`, { onsubmit }, fields, problem, h("div.buttons", beside, send));
  return element;
}

/** The API starts a message with the name of the field at fault; a person knows the field by its label. */
function inPlainWords(error, element) {
  const [, name, rest] = error.message.match(/^(\w+)(?:\.\d+)?: ([^]*)/) ?? [];
  const label = name && element.elements.namedItem(name)?.labels?.[0];
  return label ? new Error(`${label.firstChild.textContent}: ${rest}`) : error;
}
