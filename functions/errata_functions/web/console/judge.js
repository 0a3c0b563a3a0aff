// The model that decides unsure matches: whether it qualified, and what it does.

import { number, percent } from "../common/text.js";
import { badge, button, fill, h, toast } from "../common/ui.js";
import { facts, panel } from "./parts.js";
import { api, may } from "./session.js";

const STATUSES = {
  off: ["neutral", "Off"],
  waiting: ["neutral", "Not examined yet"],
  sitting: ["info", "Sitting the exam"],
  passed: ["good", "Passed the exam"],
  failed: ["bad", "Failed the exam"],
  unreachable: ["warn", "Cannot be reached"],
};
const WATCH_MS = 3_000;

export function judgePanel(first, days) {
  const state = h("div.stack.tight");
  let timer;
  const watch = () => state.isConnected && api.get("api/judge", { days }).then(show, () => {});
  function show({ model, status, reason, exam, calls, late, hits, share_of_hits }) {
    const exams = exam && `${exam.right} right of ${exam.asked} asked`;
    const use = status !== "off" && { Calls: `${number(calls)}, of which ${number(late)} ended too late`, "Answers served on its word": `${number(hits)}, or ${percent(share_of_hits)} of the verified ones` };
    fill(state, h("div.row", badge(...STATUSES[status]), h("span.muted", reason)), facts({ Model: model, Exam: exams, ...use }));
    clearTimeout(timer);
    if (status === "sitting") timer = setTimeout(watch, WATCH_MS);
  }
  async function examine() {
    await api.post("api/judge/exam");
    toast("The exam has started.");
    await watch();
  }
  show(first);
  const again = first.status !== "off" && may("owner") && h("div.buttons", button("Examine it again", examine));
  return panel("The judge", "Your model decides the matches that Errata is unsure of, once it has passed an exam.", state, again);
}
