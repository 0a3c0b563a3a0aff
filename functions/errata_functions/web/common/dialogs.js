// Modal dialogs. The browser traps the focus, closes on Escape, and hands the focus back.

import { button } from "./controls.js";
import { h, newId } from "./dom.js";
import { form } from "./forms.js";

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
    document.body.append(dialog);
    dialog.showModal();
  });
}

/** Resolves with what `submit` returned, or with undefined if the person gave up. */
export function formDialog(title, { submit, size, prepare, ...options }) {
  const content = (close) => {
    let saving = false;
    const save = async (values) => {
      saving = true;
      try {
        close((await submit(values)) ?? true);
      } finally {
        saving = false;
      }
    };
    // Closing would not stop a request that is on its way, only hide how it ended.
    const element = form({ ...options, beside: button("Cancel", () => saving || close()), submit: save });
    element.addEventListener("keydown", (event) => saving && event.key === "Escape" && event.preventDefault());
    prepare?.(element);
    return element;
  };
  return openDialog(title, content, size);
}

export const confirmed = (title, text, action, work, look = "danger") =>
  formDialog(title, { fields: h("p", text), action, look, submit: work, size: "narrow" });
