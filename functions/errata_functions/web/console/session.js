// Who has signed in, the chosen space, and calls that carry both.

import { remembered, request, tryToken } from "../common/api.js";
import { formDialog } from "../common/dialogs.js";
import { button, field, fill, form, h } from "../common/ui.js";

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

let me;

export async function identify() {
  me = await api.get("api/me", { space: null });
  if (me.spaces && !me.spaces.includes(space.get())) space.set(me.spaces[0]);
}

const ROLES = ["viewer", "reviewer", "admin"];
/** An owner is an admin of every space. */
export const may = (role) => (role === "owner" ? may("admin") && !me.spaces : ROLES.indexOf(me.role) >= ROLES.indexOf(role));
export const signedInAs = () => (me.name === me.role ? "Signed in as the admin" : `Signed in as ${me.name} (${me.role})`);

export function brand(tag = "p") {
  return h(`${tag}.brand`, h("img", { src: new URL("../common/icon.svg", import.meta.url), alt: "", width: 28, height: 28 }), "Errata");
}

export function signInPage(explanation, done) {
  const submit = async (values) => {
    await tryToken("api/me", values.token.trim(), "That is neither a current personal token nor the admin token.");
    token.set(values.token.trim());
    done();
  };
  const hint = "Whoever set up Errata can give it to you. It is kept in this tab only.";
  const fields = field("Personal or admin token", "token", { type: "password", required: true, autocomplete: "current-password", hint });
  const company = h("div.optional");
  const offer = (options) => options.company && fill(company, button("Sign in with your company account", startSignIn, { look: "primary" }));
  request("GET", "api/sign-in").then(offer, () => null);
  const card = [brand(), h("h1", "Sign in to the console"), explanation, company, form({ fields, action: "Sign in", submit })];
  return h("main.signing-in", h("div.gate.card.stack", card));
}

// The company's sign-in. The browser leaves for the provider, and comes back with a code that the server exchanges.

const attempt = remembered("console.sign-in", null);

async function startSignIn() {
  const { url, ticket } = await request("POST", "api/sign-in/start", { body: { redirect_uri: location.origin + location.pathname } });
  attempt.set({ ticket, hash: location.hash });
  location.assign(url);
}

export async function finishSignIn() {
  const { code, state, error } = Object.fromEntries(new URLSearchParams(location.search));
  if (!code && !error) return;
  const { ticket = "", hash = "" } = attempt.get() ?? {};
  attempt.set(null);
  history.replaceState(null, "", location.pathname + hash);
  if (error) throw new Error("The company's sign-in was cancelled or refused.");
  token.set((await request("POST", "api/sign-in/finish", { body: { ticket, code, state } })).token);
}

// Picks the space that the console shows.

export const SPACE_NAME = {
  required: true,
  pattern: String.raw`[A-Za-z0-9][A-Za-z0-9._\-]{0,63}`,
  hint: "Up to 64 letters, digits, dots, dashes and underscores.",
};

export function spacePicker(changed) {
  const known = new Set(me.spaces ?? ["default", space.get()]);
  const picker = field("Space", "space", { options: {}, onchange: () => choose(select.value) });
  const select = picker.querySelector("select");

  function list() {
    fill(select, [...known].sort().map((name) => h("option", name)));
    select.value = space.get();
  }
  function choose(name) {
    known.add(name);
    space.set(name);
    list();
    changed();
  }
  async function discover() {
    const { items } = await api.get("api/spaces", { space: null }).catch(() => ({ items: [] }));
    for (const name of items) known.add(name);
    if (known.size > select.length) list();
  }
  function other() {
    const fields = [h("p.muted", "A space holds one assistant's memory. It exists as soon as something is stored in it."), field("Name", "name", SPACE_NAME)];
    return formDialog("Open another space", { fields, action: "Open", size: "narrow", submit: ({ name }) => choose(name) });
  }

  list();
  discover();
  select.addEventListener("focus", discover);
  return h("div.spaces", picker, !me.spaces && button("", other, { symbol: "plus", "aria-label": "Open another space", title: "Open another space" }));
}
