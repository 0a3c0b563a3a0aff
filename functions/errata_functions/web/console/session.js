// The admin's token, the chosen space, and calls that carry both.

import { request, tryToken } from "../common/api.js";
import { h } from "../common/dom.js";
import { field, form } from "../common/forms.js";
import { remembered } from "../common/storage.js";

export const token = remembered("console.token", null);
export const space = remembered("console.space", "default");

async function call(method, path, body, query) {
  try {
    return await request(method, path, { body, token: token.get(), query: { space: space.get(), ...query } });
  } catch (error) {
    if (error.status === 401) dispatchEvent(new Event("unauthorized"));
    throw error;
  }
}

export const api = {
  get: (path, query) => call("GET", path, undefined, query),
  post: (path, body = {}, query) => call("POST", path, body, query),
  patch: (path, body) => call("PATCH", path, body),
  delete: (path) => call("DELETE", path),
};

export function brand(tag = "p") {
  return h(`${tag}.brand`, h("img", { src: new URL("../common/icon.svg", import.meta.url), alt: "", width: 28, height: 28 }), "Errata");
}

export function signInPage(explanation, done) {
  const submit = async (values) => {
    await tryToken("api/keys?limit=1", values.token.trim(), "That is not the admin token.");
    token.set(values.token.trim());
    done();
  };
  const hint = "On a laptop, errata serve prints it at start. On AWS it is in Secrets Manager. It is kept in this tab only.";
  const fields = field("Admin token", "token", { type: "password", required: true, autocomplete: "current-password", hint });
  const card = [brand(), h("h1", "Sign in to the console"), explanation, form({ fields, action: "Sign in", submit })];
  return h("main.signing-in", h("div.gate.card.stack", card));
}
