// The conversation, and who is holding it: a visitor, or the holder of a key or token.
// A turn is {question, alone?, insteadOf?, reply?, vote?, disowned?, picked?, fixed?}.

import { remembered, request, stream } from "../common/api.js";

// Keeps a long conversation well under the API's limit of 1 MB.
const HISTORY_CHARS = 100_000;
const HISTORY_TURNS = 20;

/** In another site's page, the chat never holds a key or a token. */
export const isWidget = document.body.classList.contains("widget");
const page = isWidget ? "widget" : "chat";
const stored = remembered(`${page}.turns`, []);
export const credentials = remembered(`${page}.credentials`, null);
export const unsent = remembered(`${page}.unsent`, "");

// A frame may get no cookies, so there the page itself keeps the signed name that the server gives a visitor.
const visitor = remembered(`${page}.visitor`, document.body.dataset.visitor);
visitor.set(visitor.get());
const caller = () => ({ token: credentials.get()?.token, visitor: visitor.get() });

async function asAsker(body, send) {
  const { token, user } = credentials.get() ?? {};
  try {
    return await send({ ...caller(), body: { ...body, user } });
  } catch (error) {
    if (error.status === 401 && (token || error.code === "unauthorized")) dispatchEvent(new Event("unauthorized"));
    throw error;
  }
}

export const post = (path, body) => asAsker(body, (options) => request("POST", path, options));
export const postAsIs = (path, body) => request("POST", path, { ...caller(), body });

export const turns = () => stored.get();
export const addTurn = (turn) => stored.set([...turns(), turn]);
export const turnsBefore = (turn) => (turn.alone ? [] : turns().slice(0, turns().indexOf(turn))).filter((each) => each.reply && !each.disowned);

export function forgetTurns() {
  stored.set([]);
}

export function update(turn, changes) {
  Object.assign(turn, changes);
  stored.set(turns());
}

/** Resolves with the reply. Aborting `signal` also stops the model. */
export function answer(turn, onText, signal) {
  const messages = [...asMessages(turnsBefore(turn)), { role: "user", content: turn.question }];
  return asAsker({ messages, instead_of: turn.insteadOf }, (options) => stream("chat", { ...options, signal }, onText));
}

function asMessages(earlier) {
  const messages = [];
  let room = HISTORY_CHARS;
  for (const { question, reply, fixed } of earlier.slice(-HISTORY_TURNS).reverse()) {
    // The model should build on the right answer, not on the one that was corrected.
    const said = fixed ? { content: fixed.answer } : { content: reply.answer, answer_id: reply.answer_id };
    room -= question.length + said.content.length;
    if (room < 0) break;
    messages.unshift({ role: "user", content: question }, { role: "assistant", ...said });
  }
  return messages;
}
