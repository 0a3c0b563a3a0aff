// Warns, while a correction is being written, of one that exists already.

import { shorten } from "./text.js";
import { fill, h, notice } from "./ui.js";

/** `find(question)` gives a list of {question, answer, same}. */
export function similarWarning(find) {
  const element = h("div.optional", { role: "status" });
  let latest;
  async function check(question) {
    latest = question;
    // The warning is a courtesy: without it, saving still works.
    const found = question.trim() ? await find(question).catch(() => []) : [];
    if (latest === question) fill(element, found.length > 0 && warning(found.slice(0, 2)));
  }
  return { element, check };
}

function warning(found) {
  const title = found[0].same ? "This question already has a correction. Yours will replace it." : "A similar correction already exists.";
  const entry = ({ question, answer }) => h("p", question && [h("q", shorten(question, 200)), " — "], shorten(answer, 200));
  return notice("warn", h("div.stack.tight", h("strong", title), found.map(entry)));
}

/** Runs `check` when typing pauses. Not on leaving the box: the warning would move the button being clicked. */
export function checkWhileTyping(control, check) {
  let timer;
  control.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(() => control.isConnected && check(control.value), 600);
  });
}
