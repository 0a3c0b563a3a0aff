// The review queue.

import { confirmed, keepDraft, rememberTyping } from "../common/dialogs.js";
import { comparison, side } from "../common/diff.js";
import { memoContent, plural, signed, sourceName } from "../common/text.js";
import { badge, button, chips, fill, h, notice, toast } from "../common/ui.js";
import { contextBadges, period } from "./circumstances.js";
import { draftName, editCorrection, writeCorrection } from "./editor.js";
import { address, correctionLink, emptyState, facts, heading, meta, pagedList, refresh, when, wordings } from "./parts.js";
import { isPrivate, privateBadge, publicWordingField } from "./privacy.js";
import { changeAll, selection } from "./selection.js";
import { api, may } from "./session.js";

export function view({ kind }) {
  const tab = (name, label) => h("a", { href: address("review", { kind: name }), "aria-current": name === kind && "true" }, label);
  const tabs = [tab(undefined, "All"), Object.entries(KINDS).map(([name, { tab: label }]) => tab(name, label))];
  const empty = () => emptyState("Nothing waits for review", "Proposals, disputes and corrections whose source changed appear here.");
  const { bar, box } = selection(bulkActions);
  return [
    heading("Review queue", "Nothing that is proposed here is served until you approve it."),
    h("nav.tabs", { "aria-label": "Kind" }, tabs),
    bar,
    pagedList({ path: "api/review", query: { kind }, render: (item, done) => reviewItem(item, done, box), empty, look: "cards" }).element,
  ];
}

function bulkActions(ticked) {
  const decideAll = (action, label, text, outcome) => {
    async function work() {
      const title = `${label} ${plural(ticked().length, "entry", "entries")}?`;
      if (!(await confirmed(title, `${text} This cannot be undone in one step.`, label, () => true, action === "approve" ? "primary" : "danger"))) return;
      // Each is redrawn if its correction has changed, and then nothing is decided.
      await Promise.all(ticked().map(({ requireUnchanged }) => requireUnchanged?.()));
      await changeAll("api/review/bulk", { action }, ticked(), outcome);
    }
    return button(`${label} selected`, work, { look: "small" });
  };
  return [
    decideAll("approve", "Approve", "Proposals go live, with customers' wordings kept private. Disputed and stale corrections stay in service.", "Approved"),
    decideAll("reject", "Reject", "Proposals are dropped, and disputed and stale corrections are withdrawn.", "Rejected"),
  ];
}

// One item that waits for review, with what the reviewer needs to decide on it.

const GONE = "This had been decided already.";
const CHANGED = "The live answer has changed since this was shown. Look at it again before you decide.";
const WITHDRAW = ["Withdraw this correction?", "It will no longer be served. You can put it back in service from its page.", "Withdraw"];
const DROP_MEMO = ["Reject this memo?", "It is deleted. This cannot be undone.", "Reject"];
const PROPOSAL = { approve: "Approve", reject: "Reject" };
const DOUBT = { approve: "Keep it", reject: "Withdraw it", inService: true, asks: { reject: WITHDRAW } };

const KINDS = {
  correction: { ...PROPOSAL, tab: "Corrections", badge: ["info", "Proposed correction"], people: "proposed this", body: proposal },
  variant: { ...PROPOSAL, tab: "Variants", badge: ["good", "Variant"], people: "confirmed this", body: lesson("Said to be the same question") },
  counter_example: { ...PROPOSAL, tab: "Counter-examples", badge: ["neutral", "Counter-example"], people: "reported this", body: lesson("Said to be a different question") },
  memo: { ...PROPOSAL, tab: "Memos", badge: ["neutral", "Memo"], people: "up-voted this", asks: { reject: DROP_MEMO }, body: ({ memo }) => memo && memoContent(memo) },
  disputed: { ...DOUBT, tab: "Disputed", badge: ["bad", "Disputed"], people: "disputed this", body: dispute },
  stale: { ...DOUBT, tab: "Stale", badge: ["warn", "Stale"], body: staleness },
};

// Deciding on one item can close others of the same correction, or change what they would replace.
const shown = new Map();

/** `done` is called once the item has left the queue. `box` makes its box to tick. */
export function reviewItem(item, done, box) {
  const kind = KINDS[item.kind];
  const body = h("div.stack", kind.body(item));
  const message = customersMessage(item);
  const wording = message && may("reviewer") && publicWordingField(message);
  const publicWording = () => (wording && wording.querySelector("input").value.trim()) || undefined;
  const draft = draftName("wording", item.id);
  if (wording) rememberTyping(wording, draft);
  shown.set(body, { item, done });

  function finish(message) {
    toast(...message);
    keepDraft(draft, undefined);
    dispatchEvent(new Event("reviewed"));
    done();
    if (item.correction) updateOthers(item.target_id);
  }
  async function undo() {
    await api.post(`api/review/${item.id}/undo`);
    toast("Undone. It waits for review again.");
    refresh();
  }
  /** Nobody decides on a comparison that no longer holds. */
  async function requireUnchanged() {
    const [seen, now] = [item.correction, await api.get(`api/corrections/${item.target_id}`)];
    item.correction = now;
    if (seen.correct_answer === now.correct_answer && seen.status === now.status) return;
    fill(body, notice("warn", CHANGED), kind.body(item));
    throw new Error(CHANGED);
  }
  async function send(decision) {
    const fields = { version: item.correction?.version, public_question: decision === "approve" ? publicWording() : undefined };
    try {
      return await api.post(`api/review/${item.id}/${decision}`, fields);
    } catch (error) {
      if (error.status === 404) return false;
      if (error.field !== "version") throw error;
      await requireUnchanged();
      return send(decision);
    }
  }
  async function decide(decision, outcome) {
    const question = kind.asks?.[decision];
    const sent = await (question ? confirmed(...question, () => send(decision)) : send(decision));
    if (sent !== undefined) finish(sent ? [outcome, "good", sent.can_undo && undo] : [GONE, "info"]);
  }
  async function edit() {
    const options = { title: "Edit and approve", fromCustomer: Boolean(message), replaces: item.target_id, check: item.correction && requireUnchanged };
    const saved = await (kind.inService ? editCorrection(item.correction) : writeCorrection({ ...item.content, public_question: publicWording() }, options));
    if (!saved) return;
    // A new answer may have closed the item already.
    await api.post(`api/review/${item.id}/${kind.inService ? "approve" : "reject"}`).catch((error) => error.status === 404 || Promise.reject(error));
    finish(["Saved."]);
  }

  const title = item.correction ? correctionLink(item.target_id, item.correction.original_question) : (item.memo?.prompt ?? "This entry has expired");
  const people = kind.people && item.supporters > 0 && `${plural(item.supporters, "person", "people")} ${kind.people}`;
  const tick = box?.({ id: item.id, requireUnchanged: item.correction ? requireUnchanged : null }, `${kind.badge[1]}: ${title.textContent ?? title}`);
  const labels = [tick, badge(...kind.badge), contextBadges(item.content ?? item.correction ?? {}), message && privateBadge("Private wording"), meta(people, when(item.created_at))];
  return [
    h("div.stack.tight", h("div.row", labels), h("h2", { dir: "auto" }, title)),
    body,
    wording,
    may("reviewer") && h(
      "div.row",
      button(kind.approve, () => decide("approve", kind.inService ? "Kept." : "Approved."), { look: "primary", symbol: "check" }),
      (kind.inService || (item.content && !item.takes_from)) && button(kind.inService ? "Edit" : "Edit and approve", edit, { symbol: "pencil" }),
      button(kind.reject, () => decide("reject", kind.inService ? "Withdrawn." : "Rejected."), { look: "risky" }),
    ),
  ];
}

/** The words of an asker that approving would add to a correction. */
function customersMessage({ kind, text, content, correction }) {
  if (kind === "variant") return text;
  const asked = content?.original_question;
  const published = correction?.version && !isPrivate(correction, correction.original_question);
  return asked && !published && isPrivate(content, asked) ? asked : null;
}

async function updateOthers(id) {
  for (const body of shown.keys()) if (!body.isConnected) shown.delete(body);
  const others = [...shown].filter(([, { item }]) => item.target_id === id);
  const correction = others.length > 0 && (await api.get(`api/corrections/${id}`).catch(() => null));
  if (!correction) return;
  for (const [body, { item, done }] of others) {
    item.correction = correction;
    if (correction.review_items.some((waiting) => waiting.id === item.id)) fill(body, KINDS[item.kind].body(item));
    else if (body.isConnected) done();
  }
}

const current = (correction) => correction && side(answerLabel(correction), correction.correct_answer);
const answerLabel = ({ status }) => (status === "live" ? "Live answer" : `Stored answer (${status}, not served)`);

function proposal({ content, correction, takes_from }) {
  const answers = correction?.version
    ? comparison([answerLabel(correction), correction.correct_answer], ["Proposed answer", content.correct_answer])
    : h("div.sides", content.wrong_answer && side("The assistant said", content.wrong_answer), side("Proposed answer", h("ins", content.correct_answer)));
  return [
    answers,
    takes_from && notice("warn", "Today this question is another way to ask ", correctionLink(takes_from, "a different correction"), ". Approving takes it from there."),
    facts({
      "Other ways to ask": wordings(content.question_variants),
      Source: content.correct_answer_source && sourceName(content.correct_answer_source),
      Tags: chips(content.tags),
      Applies: period(content),
    }),
  ];
}

function lesson(label) {
  return ({ text, correction }) => h("div.sides", side(label, h("strong", text)), current(correction));
}

function dispute({ text, correction }) {
  const comment = text && h("q.verbatim", text);
  return [current(correction), facts({ "Latest comment": comment, "Vote score": correction && signed(correction.feedback_score) })];
}

function staleness({ text, correction }) {
  return [current(correction), facts({ "Source that changed": sourceName(text) })];
}
