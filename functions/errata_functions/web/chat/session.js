// Who is asking: a visitor, known by a cookie, or the holder of a key or token.

import { request, tryToken } from "../common/api.js";
import { h } from "../common/dom.js";
import { field, form } from "../common/forms.js";
import { remembered } from "../common/storage.js";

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
