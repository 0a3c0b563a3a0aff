// Modal dialogs. The browser traps the focus, closes on Escape, and hands the focus back.

import { drafts } from "./api.js";
import { button, clearToast, copyButton, field, form, h, newId, notice, toast } from "./ui.js";

/** `content` is given the function that closes the dialog; the promise resolves with that function's argument. */
export function openDialog(title, content, size = "wide") {
  return new Promise((resolve) => {
    const id = newId();
    const close = (result) => {
      dialog.close();
      resolve(result);
    };
    const onclose = () => {
      dialog.remove();
      resolve(undefined);
    };
    // The close event comes later, and until then the button that opened the dialog would ignore a key.
    const oncancel = (event) => event.target === dialog && close();
    const dialog = h(`dialog.${size}`, { "aria-labelledby": id, onclose, oncancel }, h("h2", { id }, title), content(close));
    clearToast();
    document.body.append(dialog);
    dialog.showModal();
  });
}

/**
 * Resolves with what `submit` returned, or with undefined if the person gave up.
 * What is typed is kept under the name `draft` until it is saved, so that neither Escape nor a reload loses it.
 */
export async function formDialog(title, { submit, size, prepare, draft, ...options }) {
  const content = (close) => {
    let saving = false;
    const save = async (values) => {
      saving = true;
      try {
        const result = await submit(values);
        if (draft) keepDraft(draft, undefined);
        close(result ?? true);
      } finally {
        saving = false;
      }
    };
    // Closing would not stop a request that is on its way, only hide how it ended.
    const element = form({ ...options, beside: button("Cancel", () => saving || close()), submit: save });
    element.addEventListener("keydown", (event) => saving && event.key === "Escape" && event.preventDefault());
    if (draft) rememberTyping(element, draft);
    prepare?.(element);
    return element;
  };
  const result = await openDialog(title, content, size);
  if (draft && drafts.get()[draft]) toast("Not saved. What you typed will be there when you open this again.", "info");
  return result;
}

export const confirmed = (title, text, action, work, look = "danger") =>
  formDialog(title, { fields: h("p", text), action, look, submit: work, size: "narrow" });

export const showOnce = (title, label, secret, warning) =>
  openDialog(title, (close) =>
    h(
      "div.stack",
      notice("warn", warning),
      field(label, "secret", { value: secret, readonly: true, onfocus: (event) => event.target.select() }),
      h("div.buttons", copyButton(secret), button("Done", () => close(), { look: "primary" })),
    ),
  );

export const keepDraft = (name, values) => drafts.set({ ...drafts.get(), [name]: values });

/** Only the boxes that were changed are kept, so that a draft never brings back an outdated text in another. */
export function rememberTyping(element, name) {
  const boxes = [...element.querySelectorAll("textarea, input:not([type=radio], [type=checkbox])")];
  const untouched = new Map(boxes.map((box) => [box, box.value]));
  element.addEventListener("input", () => {
    const changed = boxes.filter((box) => box.value !== untouched.get(box)).map((box) => [box.name, box.value]);
    keepDraft(name, changed.length ? Object.fromEntries(changed) : undefined);
  });
  const kept = drafts.get()[name];
  if (!kept) return;
  for (const box of boxes.filter(({ name }) => name in kept)) {
    box.value = kept[box.name];
    box.closest("details")?.toggleAttribute("open", true);
  }
  const discard = () => {
    for (const box of boxes) box.value = untouched.get(box);
    element.dispatchEvent(new Event("input"));
    reminder.remove();
    boxes.find((box) => !box.readOnly).focus();
  };
  const reminder = notice("info", h("div.spread", "This is what you typed before and did not save.", button("Discard it", discard, { look: "small" })));
  element.prepend(reminder);
}
