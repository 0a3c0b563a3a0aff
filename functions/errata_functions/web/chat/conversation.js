// The turns so far. A turn is {question, alone?, insteadOf?, reply?, vote?, disowned?, picked?, fixed?, draft?}.

import { remembered } from "../common/storage.js";
import { post } from "./session.js";

// Keeps a long conversation well under the API's limit of 1 MB.
const HISTORY_CHARS = 100_000;
const HISTORY_TURNS = 20;

const stored = remembered("chat.turns", []);

export const turns = () => stored.get();
export const forget = () => stored.set([]);

export function add(turn) {
  stored.set([...turns(), turn]);
}

export function update(turn, changes) {
  Object.assign(turn, changes);
  stored.set(turns());
}

export async function answer(turn) {
  const earlier = turn.alone ? [] : turns().slice(0, turns().indexOf(turn));
  const messages = [...history(earlier), { role: "user", content: turn.question }];
  update(turn, { reply: await post("chat", { messages, instead_of: turn.insteadOf }) });
}

function history(earlier) {
  const messages = [];
  let room = HISTORY_CHARS;
  for (const { question, reply, fixed } of earlier.filter((turn) => turn.reply && !turn.disowned).slice(-HISTORY_TURNS).reverse()) {
    // The model should build on the right answer, not on the one that was corrected.
    const said = fixed ? { content: fixed.answer } : { content: reply.answer, answer_id: reply.answer_id };
    room -= question.length + said.content.length;
    if (room < 0) break;
    messages.unshift({ role: "user", content: question }, { role: "assistant", ...said });
  }
  return messages;
}
