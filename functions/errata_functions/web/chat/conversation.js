// The conversation, and who is holding it.

import { remembered, request, tryToken } from "../common/api.js";
import { field, form, h } from "../common/ui.js";

// Who is asking: a visitor, known by a cookie, or the holder of a key or token.

export const credentials = remembered("chat.credentials", null);

export async function post(path, body) {
  const { token, user } = credentials.get() ?? {};
  try {
    return await request("POST", path, { token, body: { ...body, user } });
  } catch (error) {
    if (error.status === 401) dispatchEvent(new Event("unauthorized"));
    throw error;
  }
}

export function accessForm(explanation, done) {
  const submit = async (values) => {
    const token = values.token.trim();
    await tryToken("v1/models", token, "That is neither a current app key nor the admin token.");
    // People who share an app's key must not share one vote.
    const user = token.startsWith("ek_") ? `chat-${crypto.getRandomValues(new Uint32Array(1))[0].toString(36)}` : undefined;
    credentials.set({ token, user });
    done();
  };
  const hint = "It is kept in this tab only.";
  const fields = field("App key or admin token", "token", { type: "password", required: true, hint });
  return h("section.gate.card.stack", h("h2", "Sign in to ask"), h("p.muted", explanation), form({ fields, action: "Continue", submit }));
}

// The turns so far. A turn is {question, alone?, insteadOf?, reply?, vote?, disowned?, picked?, fixed?, draft?}.

// Keeps a long conversation well under the API's limit of 1 MB.
const HISTORY_CHARS = 100_000;
const HISTORY_TURNS = 20;

const stored = remembered("chat.turns", []);

export const turns = () => stored.get();
export const forgetTurns = () => stored.set([]);

export function addTurn(turn) {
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
