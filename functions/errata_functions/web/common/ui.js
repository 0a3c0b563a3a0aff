// What both pages are built of: elements, icons, buttons and forms.

// Builds elements. A string always becomes a text node, so nothing that a person typed is ever parsed as markup.

/** `h("a.button", {href}, "Text")`: the attributes are optional, and children that are null or false are left out. */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElement(tag), classes, rest);
}

export function svg(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), classes, rest);
}

export function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat(Infinity)) if (child || child === 0) element.append(child);
  return element;
}

let lastId = 0;
export const newId = () => `id-${++lastId}`;

/** Moves the keyboard, and a screen reader, to something that is not a control. */
export function focusOn(element, options) {
  element.tabIndex = -1;
  element.focus(options);
}

function build(element, classes, rest) {
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  if (classes.length) element.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, rest);
}

// Line icons on a grid of 20.

const PATHS = {
  check: "M4 10.5l4 4 8-9",
  cross: "M5 5l10 10M15 5L5 15",
  pencil: "M3.5 16.5l1-4 9-9 3 3-9 9zM11.5 5.5l3 3",
  shield: "M10 2.5l6 2v5c0 4-2.5 6.5-6 8-3.5-1.5-6-4-6-8v-5zM7.3 9.8l2 2 3.5-4",
  clock: "M10 3a7 7 0 100 14 7 7 0 000-14zM10 6v4l2.5 2",
  spark: "M10 3l1.8 5.2L17 10l-5.2 1.8L10 17l-1.8-5.2L3 10l5.2-1.8z",
  chart: "M4 16.5v-6M10 16.5v-13M16 16.5v-9",
  inbox: "M3 11l2-7h10l2 7v5H3zM3 11h4l1 2h4l1-2h4",
  down: "M10 4v12M5 11l5 5 5-5",
  note: "M5 3h7l3 3v11H5zM8 10h4M8 13h4",
  search: "M9 3.5a5.5 5.5 0 100 11 5.5 5.5 0 000-11zM13 13l4 4",
  swap: "M4 7h12l-3-3M16 13H4l3 3",
  key: "M6.5 10a3.5 3.5 0 100 7 3.5 3.5 0 000-7zM9 11l7.5-7.5M13.5 6.5l2.5 2.5",
  sliders: "M3 6h14M3 14h14M7 3.5v5M13 11.5v5",
  gap: "M10 3a7 7 0 100 14 7 7 0 000-14zM8 8.2a2 2 0 113 1.7c-.7.4-1 .8-1 1.4M10 13.7v.1",
  fork: "M10 17v-6L5 4M10 11l5-7M4.5 7.5L5 4l3.3.7M15.5 7.5L15 4l-3.3.7",
  person: "M10 3.5a3 3 0 100 6 3 3 0 000-6zM4 16.5a6 4.5 0 0112 0",
  list: "M4 5h12M4 10h12M4 15h8",
  send: "M17 3L3 9l5.5 2.5L11 17zM8.5 11.5L17 3",
  plus: "M10 4v12M4 10h12",
};

export const icon = (name) =>
  svg("svg.icon", { viewBox: "0 0 20 20", "aria-hidden": "true" }, svg("path", { d: PATHS[name] }));

// Buttons, badges and messages.

export const badge = (tone, ...content) => h(`span.badge.${tone}`, content);
export const notice = (tone, ...content) => h(`div.notice.${tone}`, content);
export const chips = (texts) => texts.length > 0 && h("ul.chips", texts.map((text) => h("li", text)));
export const loading = (text = "Loading…") => h("p.loading", { role: "status" }, text);

export function failure(error, retry) {
  return h("div.notice.bad.spread", { role: "alert" }, h("span", error.message), retry && button("Try again", retry));
}

/** A button that ignores presses while its work is under way, and reports a failure. */
export function button(label, work, { look = "plain", symbol, ...attributes } = {}) {
  const onclick = () => {
    document.querySelector("#toasts .bad")?.remove();
    whileBusy(element, work).catch((error) => toast(error.message, "bad"));
  };
  // A key that is held down would press every button that gets the focus.
  const onkeydown = (event) => event.repeat && event.key === "Enter" && event.preventDefault();
  const element = h("button", { type: "button", class: `button ${look}`, onclick, onkeydown, ...attributes }, symbol && icon(symbol), label);
  return element;
}

/** Not `disabled`, which would drop the keyboard's focus. */
export async function whileBusy(control, work) {
  if (control.hasAttribute("aria-disabled")) return;
  control.setAttribute("aria-disabled", "true");
  try {
    await work();
  } finally {
    control.removeAttribute("aria-disabled");
  }
}

export function copyButton(text, label = "Copy") {
  const copy = async () => {
    await navigator.clipboard.writeText(text);
    toast("Copied.");
  };
  // Browsers offer no clipboard over plain HTTP.
  return navigator.clipboard && button(label, copy, { look: "quiet small" });
}

const TOAST_MS = 6_000;

/** A failure, and what can be undone, stay until they are dismissed or something else is done. */
export function toast(message, tone = "good", undo = null) {
  const close = () => element.remove();
  const lasts = tone === "bad" || tone === "warn" || undo;
  const element = h(
    `div.toast.notice.${tone}`,
    h("span", message),
    undo && button("Undo", undo, { look: "small", "aria-keyshortcuts": "Control+Z Meta+Z", title: "Ctrl+Z" }),
    lasts && button("", close, { look: "quiet small", symbol: "cross", "aria-label": "Dismiss" }),
  );
  fill(document.getElementById("toasts"), element);
  if (!lasts) setTimeout(close, TOAST_MS);
}

export const clearToast = () => fill(document.getElementById("toasts"));

addEventListener("keydown", (event) => {
  const wanted = (event.ctrlKey || event.metaKey) && event.key === "z" && !event.target.matches("input, textarea");
  if (wanted) document.querySelector("#toasts [aria-keyshortcuts]")?.click();
});

const SETTLING_MS = 700;

/** What has just moved under the pointer has not been read yet, so for a moment it cannot be clicked. */
export function settle(element) {
  element.classList.add("settling");
  clearTimeout(element.settling);
  element.settling = setTimeout(() => element.classList.remove("settling"), SETTLING_MS);
}

// Labelled fields, and forms that keep what was typed when saving fails.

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

export const choice = (name, value, label, attributes) =>
  h("label.choice", h("input", { type: "radio", name, value, ...attributes }), h("span", label));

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
        fill(problem, failure(labelled(error, element))).scrollIntoView({ block: "nearest" });
      }
    });
  };
  const element = h(`form.${layout}`, { onsubmit }, fields, problem, h("div.buttons", beside, send));
  return element;
}

/** The API names the field at fault; a person knows it by its label. */
function labelled(error, element) {
  const label = error.field && element.elements.namedItem(error.field)?.labels?.[0];
  return label ? new Error(`${label.firstChild.textContent}: ${error.message}`) : error;
}
