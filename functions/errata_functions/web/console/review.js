// The review queue.

import { comparison, side } from "../common/diff.js";
import { memoContent, plural, signed, sourceName } from "../common/text.js";
import { badge, button, chips, confirmed, fill, h, toast } from "../common/ui.js";
import { editCorrection, writeCorrection } from "./editor.js";
import { address, correctionLink, emptyState, facts, heading, meta, pagedList, when, wordings } from "./parts.js";
import { isPrivate, privateBadge, publicWordingField } from "./privacy.js";
import { api } from "./session.js";

export function view({ kind }) {
  const tab = (name, label) => h("a", { href: address("review", { kind: name }), "aria-current": name === kind && "true" }, label);
  const tabs = [tab(undefined, "All"), Object.entries(KINDS).map(([name, { tab: label }]) => tab(name, label))];
  const empty = () => emptyState("Nothing waits for review", "Proposals, disputes and corrections whose source changed appear here.");
  return [
    heading("Review queue", "Nothing that is proposed here is served until you approve it."),
    h("nav.tabs", { "aria-label": "Kind" }, tabs),
    pagedList({ path: "api/review", query: { kind }, render: reviewItem, empty, look: "cards" }).element,
  ];
}

// One item that waits for review, with what the reviewer needs to decide on it.

const GONE = "This had been decided already.";
const PROPOSAL = { approve: "Approve", reject: "Reject" };
const DOUBT = { approve: "Keep it", reject: "Withdraw it", inService: true };

const KINDS = {
  correction: { ...PROPOSAL, tab: "Corrections", badge: ["info", "Proposed correction"], people: "proposed this", body: proposal },
  variant: { ...PROPOSAL, tab: "Variants", badge: ["good", "Variant"], people: "confirmed this", body: lesson("Said to be the same question") },
  counter_example: { ...PROPOSAL, tab: "Counter-examples", badge: ["neutral", "Counter-example"], people: "reported this", body: lesson("Said to be a different question") },
  memo: { ...PROPOSAL, tab: "Memos", badge: ["neutral", "Memo"], people: "up-voted this", body: ({ memo }) => memo && memoContent(memo) },
  disputed: { ...DOUBT, tab: "Disputed", badge: ["bad", "Disputed"], people: "disputed this", body: dispute },
  stale: { ...DOUBT, tab: "Stale", badge: ["warn", "Stale"], body: staleness },
};

// Deciding on one item can close others of the same correction, or change what they would replace.
const shown = new Map();

/** `done` is called once the item has left the queue. */
export function reviewItem(item, done) {
  const kind = KINDS[item.kind];
  const body = h("div.stack", kind.body(item));
  shown.set(body, { item, done });
  const message = customersMessage(item);
  const wording = message && publicWordingField(message);

  function finish(message) {
    toast(message);
    dispatchEvent(new Event("reviewed"));
    done();
    if (item.correction) updateOthers(item.target_id);
  }
  function send(decision) {
    const public_question = (decision === "approve" && wording?.querySelector("input").value.trim()) || undefined;
    return api.post(`api/review/${item.id}/${decision}`, { public_question }).catch(falseIfGone);
  }
  async function decide(decision, message) {
    finish((await send(decision)) ? message : GONE);
  }
  const approve = () => decide("approve", kind.inService ? "Kept." : "Approved.");
  async function reject() {
    const warning = "It will no longer be served. You can put it back in service from its page.";
    if (!kind.inService) return decide("reject", "Rejected.");
    const outcome = await confirmed("Withdraw this correction?", warning, "Withdraw", () => send("reject"));
    if (outcome !== undefined) finish(outcome ? "Withdrawn." : GONE);
  }
  async function edit() {
    const saved = await (kind.inService ? editCorrection(item.correction) : writeCorrection(item.content, { title: "Edit and approve", fromCustomer: Boolean(message) }));
    if (!saved) return;
    // A new answer may have closed the item already.
    await send(kind.inService ? "approve" : "reject");
    finish("Saved.");
  }

  const title = item.correction ? correctionLink(item.target_id, item.correction.original_question) : (item.memo?.prompt ?? "This entry has expired");
  const people = kind.people && item.supporters > 0 && `${plural(item.supporters, "person", "people")} ${kind.people}`;
  return [
    h("div.stack.tight", h("div.row", badge(...kind.badge), message && privateBadge("Private wording"), meta(people, when(item.created_at))), h("h2", { dir: "auto" }, title)),
    body,
    wording,
    h(
      "div.row",
      button(kind.approve, approve, { look: "primary", symbol: "check" }),
      (kind.inService || item.content) && button(kind.inService ? "Edit" : "Edit and approve", edit, { symbol: "pencil" }),
      button(kind.reject, reject, { look: "risky" }),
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

function falseIfGone(error) {
  if (error.status !== 404) throw error;
  return false;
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

function proposal({ content, correction }) {
  const answers = correction?.version
    ? comparison([answerLabel(correction), correction.correct_answer], ["Proposed answer", content.correct_answer])
    : h("div.sides", content.wrong_answer && side("The assistant said", content.wrong_answer), side("Proposed answer", h("ins", content.correct_answer)));
  return [
    answers,
    facts({
      "Other ways to ask": wordings(content.question_variants),
      Source: content.correct_answer_source && sourceName(content.correct_answer_source),
      Tags: chips(content.tags),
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
