// What a person can say about an answer: right, wrong, or here is the right one.

import { button, notice } from "../common/controls.js";
import { fill, focusOn, h } from "../common/dom.js";
import { field, form } from "../common/forms.js";
import { markdown } from "../common/markdown.js";
import { update } from "./conversation.js";
import { fixAnswer } from "./fix.js";
import { post } from "./session.js";

export function feedback(turn) {
  const { answer_id, verified } = turn.reply;
  const outcome = h("div.optional.stack.tight");
  const votes = {
    up: button("This is correct", () => vote("up"), { look: "small", symbol: "check" }),
    down: button(verified ? "Dispute" : "This is wrong", () => vote("down"), { look: "small", symbol: "cross" }),
  };
  // One at a time, so that the buttons end as the server does.
  let lastVote = Promise.resolve();

  function vote(pressed) {
    const send = async () => {
      const choice = turn.vote === pressed ? "none" : pressed;
      await post("api/feedback", { answer_id, vote: choice, reason: choice === "down" ? "wrong_answer" : undefined });
      update(turn, { vote: choice });
      show(h("p.hint", thanks(choice, verified)), choice === "down" && commentForm());
    };
    return (lastVote = lastVote.then(send, send));
  }

  function commentForm() {
    const submit = async ({ comment }) => {
      await post("api/feedback", { answer_id, vote: "down", reason: "wrong_answer", comment });
      show(h("p.hint", "Thank you. Your comment was sent."));
      focusOn(outcome);
    };
    const fields = field("What is wrong with it?", "comment", { optional: true, required: true });
    return form({ fields, action: "Send comment", look: "plain", layout: "inline", submit });
  }

  async function fix() {
    const fixed = await fixAnswer(turn);
    if (!fixed) return;
    update(turn, { fixed });
    show();
    outcome.scrollIntoView({ block: "nearest" });
  }

  function show(...messages) {
    for (const [choice, control] of Object.entries(votes)) control.setAttribute("aria-pressed", turn.vote === choice);
    fill(outcome, messages, turn.fixed && correctionNotice(turn.fixed));
  }

  show();
  const buttons = h("div.row", votes.up, votes.down, button("Let me fix it", fix, { look: "small", symbol: "pencil" }));
  return h("footer.feedback.stack.tight", buttons, outcome);
}

function thanks(choice, verified) {
  if (choice === "none") return "Your vote is withdrawn.";
  const sent = choice === "down" && verified ? "A reviewer will look at this answer." : "Thank you.";
  return `${sent} Press again to withdraw your vote.`;
}

function correctionNotice({ status, answer }) {
  const [tone, title, detail] =
    status === "live"
      ? ["good", "Your correction is live.", "People who ask this now get your answer:"]
      : ["warn", "Your correction is waiting for review.", "Once it is approved, people who ask this get your answer:"];
  return notice(tone, h("p", h("strong", title), ` ${detail}`), markdown(answer));
}
