// Verified questions that may be the one that was meant. Picking one teaches the matcher.

import { button, notice } from "../common/controls.js";
import { fill, focusOn, h } from "../common/dom.js";
import { shorten } from "../common/format.js";
import { markdown } from "../common/markdown.js";
import { update } from "./conversation.js";
import { post } from "./session.js";

export function relatedQuestions(turn, ask) {
  const { related, answer_id, verified } = turn.reply;
  if (verified || !related.length) return null;
  const element = h("div");

  async function pick({ correction_id, question, answer }) {
    const { status } = await post("api/feedback/same", { answer_id, correction_id });
    update(turn, { picked: status, pickedAnswer: !question && answer });
    focusOn(show());
    if (question) await ask({ question, alone: true });
  }
  const title = ({ question, answer }) => question ?? `A question with the answer “${shorten(answer, 100)}”`;
  // Reading an answer must not teach anything, so unfolding and picking are separate.
  const offer = (entry) =>
    h(
      "li",
      h("details", h("summary", title(entry)), markdown(entry.answer)),
      button("That's my question", () => pick(entry), { look: "small", "aria-description": title(entry) }),
    );
  const thanks = { live: "Your wording now leads to that verified answer.", pending: "Your wording waits for review." };
  const offers = () => h("div.related", h("h3.caption", "Related verified questions"), h("ul", related.map(offer)));
  const picked = () => notice("good", `Thank you. ${thanks[turn.picked]}`, turn.pickedAnswer && markdown(turn.pickedAnswer));
  const show = () => fill(element, turn.picked ? picked() : offers());
  return show();
}
