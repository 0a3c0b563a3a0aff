// Buttons, badges and messages.

import { fill, h } from "./dom.js";
import { icon } from "./icons.js";

export const badge = (tone, ...content) => h(`span.badge.${tone}`, content);
export const notice = (tone, ...content) => h(`div.notice.${tone}`, content);
export const chips = (texts) => texts.length > 0 && h("ul.chips", texts.map((text) => h("li", text)));
export const loading = (text = "Loading…") => h("p.loading", { role: "status" }, text);

export function failure(error, retry) {
  return h("div.notice.bad.spread", { role: "alert" }, h("span", error.message), retry && button("Try again", retry));
}

/** A button that ignores presses while its work is under way, and reports a failure. */
export function button(label, work, { look = "plain", symbol, ...attributes } = {}) {
  const onclick = () => whileBusy(element, work).catch((error) => toast(error.message, "bad"));
  const element = h("button", { type: "button", class: `button ${look}`, onclick, ...attributes }, symbol && icon(symbol), label);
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

/** A failure stays until it is dismissed. */
export function toast(message, tone = "good") {
  const close = () => element.remove();
  const dismiss = tone === "bad" && button("", close, { look: "quiet small", symbol: "cross", "aria-label": "Dismiss" });
  const element = h(`div.toast.notice.${tone}`, h("span", message), dismiss);
  fill(document.getElementById("toasts"), element);
  if (!dismiss) setTimeout(close, 6_000);
}
