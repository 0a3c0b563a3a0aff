// Warns, while a correction is being written, of one that exists already.

import { shorten } from "./text.js";
import { fill, h, notice } from "./ui.js";

const PAUSE_MS = 600;

/** `find(question)` gives a list of {question, answer, same}. */
export function similarWarning(find) {
  const element = h("div.optional", { role: "status" });
  let boxes;
  let latest;
  let looking;
  let warned = false;
  const typed = () => JSON.stringify(boxes.map((box) => box.value));

  async function look(state) {
    const question = boxes[0].value;
    // Without the warning, saving still works.
    const found = question.trim() ? await find(question).catch(() => []) : [];
    if (latest !== state) return;
    warned = found.length > 0;
    fill(element, warned && warning(found.slice(0, 2)));
  }
  function check() {
    if (typed() !== latest) looking = look((latest = typed()));
    return looking;
  }
  /**
   * Takes the question's box, and any others that `find` reads.
   * Checks when typing pauses. Not on leaving a box: the warning would move the button being clicked.
   */
  function watch(...watched) {
    let timer;
    boxes = watched;
    boxes[0].form.addEventListener("input", () => {
      clearTimeout(timer);
      timer = setTimeout(() => element.isConnected && check(), PAUSE_MS);
    });
    check();
  }
  /** Whoever saves faster than the check has not seen its warning. */
  async function requireSeen() {
    const seen = warned && typed() === latest;
    await check();
    if (warned && !seen) throw new Error("Nothing is saved yet. Read about the correction that exists already, and save again to go on.");
  }
  return { element, watch, requireSeen };
}

function warning(found) {
  const [title, detail] = found[0].same
    ? ["This question already has a correction.", "Yours will replace it."]
    : ["A similar correction already exists.", "If it asks the same thing, people will get two different verified answers."];
  const entry = ({ question, answer }) => h("p", question && [h("q", shorten(question, 200)), " — "], shorten(answer, 200));
  return notice("warn", h("div.stack.tight", h("p", h("strong", title), ` ${detail}`), found.map(entry)));
}
