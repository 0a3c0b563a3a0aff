// Asks the model each correction's question without the correction.

import { confirmed } from "../common/dialogs.js";
import { date, number, plural } from "../common/text.js";
import { badge, button, fill, focusOn, h, notice, toast } from "../common/ui.js";
import { withProgress } from "./files.js";
import { correctionLink, facts, fold, heading } from "./parts.js";
import { api, space } from "./session.js";

const OUTCOMES = {
  regressed: ["bad", "Used to be right"],
  failed: ["warn", "Could not be checked"],
  learned: ["good", "Now right"],
  wrong: ["neutral", "Still wrong"],
  right: ["good", "Still right"],
};
const MOST_FAILURES_IN_A_ROW = 5;

export function view() {
  const [status, results] = [h("div.optional", { role: "status" }), h("div.stack")];
  const stop = button("Stop", () => (stop.hidden = true), { hidden: true });

  async function run() {
    const query = { space: space.get() };
    const items = [];
    fill(results);
    stop.hidden = false;
    try {
      const listed = await withProgress(status, async (report) => {
        report("Listing the corrections…");
        const corrections = await liveCorrections(query);
        for (const correction of corrections) {
          if (stop.hidden || !status.isConnected || modelIsDown(items)) break;
          report(`Checking ${number(items.length + 1)} of ${number(corrections.length)}…`, items.length / corrections.length);
          items.push(await checked(correction, query));
        }
        return corrections.length;
      });
      fill(status, summary(items, listed));
      fill(results, Object.keys(OUTCOMES).map((outcome) => group(outcome, items.filter((item) => item.outcome === outcome))));
    } finally {
      stop.hidden = true;
    }
  }

  const explanation = "Asks the model each corrected question without the correction, to see what it has learned or forgotten. Each takes up to two model calls.";
  return [heading("Check the model", explanation, button("Run the check", run, { look: "primary" }), stop), status, results];
}

async function liveCorrections(query) {
  const found = [];
  let cursor;
  do {
    const page = await api.get("api/corrections", { ...query, status: "live", limit: 200, cursor });
    found.push(...page.items);
    cursor = page.next_cursor;
  } while (cursor);
  return found;
}

const checked = ({ id, original_question }, query) =>
  api.post(`api/corrections/${id}/check`, {}, query).catch(({ code, message }) => {
    return { id, question: original_question, outcome: code === "not_in_service" ? "skipped" : "failed", message };
  });

const modelIsDown = (items) =>
  items.length >= MOST_FAILURES_IN_A_ROW && items.slice(-MOST_FAILURES_IN_A_ROW).every(({ outcome }) => outcome === "failed");

function summary(items, listed) {
  const count = (wanted) => items.filter(({ outcome }) => outcome === wanted).length;
  const [regressed, total, done] = [count("regressed"), listed - count("skipped"), items.length - count("skipped") - count("failed")];
  if (!total) return notice("warn", "There is no correction to check yet.");
  const verdict = regressed ? `The model now gets ${number(regressed)} wrong that it used to get right.` : "The model has forgotten none of them.";
  const tone = regressed ? "bad" : done < total ? "warn" : "good";
  return notice(tone, `Checked ${done < total ? `${number(done)} of ` : ""}${plural(total, "correction")}. `, done > 0 && verdict);
}

function group(outcome, items) {
  if (!items.length) return null;
  const [tone, label] = OUTCOMES[outcome];
  const list = () => h("ul.entries.rows", items.map((item) => h("li.stack", entry(item))));
  const title = [label, " ", badge(tone, number(items.length))];
  return outcome === "wrong" || outcome === "right" ? fold(title, list) : h("section.stack", h("h2", title), list());
}

function entry({ id, question, outcome, correct_answer, answer, last_pass, graded_by, message }) {
  const text = (value) => value && h("span.verbatim", { dir: "auto" }, value);
  const actions = h("div.buttons", button("Accept", accept, { look: "small", "aria-description": question }));
  async function accept() {
    const warning = "The correction stays in service. Later checks will count this question as still wrong.";
    if (!(await confirmed("Accept that the model gets this wrong?", warning, "Accept", () => api.delete(`api/corrections/${id}/check`), "primary"))) return;
    toast("Accepted.");
    focusOn(fill(actions, badge("neutral", "Accepted")));
  }
  return [
    correctionLink(id, question),
    facts({
      Correction: text(correct_answer),
      "The model said": text(answer),
      "Last right": outcome === "regressed" && `${date(last_pass.passed_at)}, with ${last_pass.model}`,
      Graded: graded_by === "words" && "By its words alone, as the model could not grade it",
      Why: message,
    }),
    outcome === "regressed" && actions,
  ];
}
