// Calls Errata's API, and remembers things for a tab. Paths are relative, so the pages work under a proxy's prefix.

// Longer than a gateway's 30 seconds. A stream is never this quiet: the server sends signs of life.
const PATIENCE_MS = 35_000;
const UNREACHABLE = "Errata could not be reached. Check your connection and try again.";
const SILENT = "Errata did not answer in time. Try again.";

// The API's messages are written for programmers. These are the same for people who don't code.
const BY_CODE = {
  host_not_allowed: "Errata is not set up to be used at this address.",
  origin_not_allowed: "Errata is not set up to be used from this site.",
  invalid_cursor: "This list has changed. Reload the page.",
  internal_error: "Something went wrong in Errata. Try again shortly.",
  upstream_error: "The assistant could not answer just now. Try again shortly.",
  model_cap_reached: "The assistant has reached its limit for today, and can only give answers that it already has.",
  rate_limited: "That was too much at once. Wait a minute and try again.",
};
const REWORDED = [
  [/^((no|nothing) [\w -]* the id |(memo|correction) [0-9a-f]{16}|not a well-formed id)[^]*/i, "This is no longer there. It was deleted, or it has expired."],
  [/^(must be given|must not be blank)\.$/, "This cannot be empty."],
  [/belongs to correction \w+ \((".*")\)/s, "belongs to the correction for $1"],
  [/belongs to correction \w+/, "belongs to another correction"],
  [/ \(ERRATA_\w+\)|[;:,] [^;:,]*(ERRATA_\w+|`errata | --[a-z])[^]*(?=\.$)/g, ""],
];

const FIELD = /^([a-z_]+)(?:\.\w+)*: /;

export function plainWords(message) {
  const plain = REWORDED.reduce((text, [pattern, words]) => text.replace(pattern, words), message.replace(FIELD, ""));
  return plain.charAt(0).toUpperCase() + plain.slice(1);
}

/** `field` names the field at fault, if there is one. `original` is for a page that has better words. */
const apiError = (message, status = 0, code = "") =>
  Object.assign(new Error(BY_CODE[code] ?? plainWords(message)), { status, code, field: message.match(FIELD)?.[1], original: message });

/** Runs `work(response, alive)`, and gives up once the server has been silent for too long. */
async function exchange(method, path, { body, query = {}, token, visitor, signal }, work) {
  const given = Object.entries(query).filter(([, value]) => value != null && value !== "");
  const named = { Authorization: token && `Bearer ${token}`, "Content-Type": body && "application/json", "X-Errata-Visitor": visitor };
  const headers = Object.entries(named).filter(([, value]) => value);
  const url = given.length ? `${path}?${new URLSearchParams(given)}` : path;
  const call = new AbortController();
  let timer;
  const alive = () => {
    clearTimeout(timer);
    timer = setTimeout(() => call.abort(apiError(SILENT)), PATIENCE_MS);
  };
  signal?.addEventListener("abort", () => call.abort(signal.reason));
  alive();
  try {
    const response = await fetch(url, { method, headers, body: body && JSON.stringify(body), signal: call.signal });
    return await work(response, alive);
  } catch (error) {
    throw call.signal.reason ?? ("status" in error ? error : apiError(UNREACHABLE));
  } finally {
    clearTimeout(timer);
  }
}

async function replyOf(response) {
  const reply = await response.json().catch(() => null);
  if (response.ok && reply) return reply;
  // A gateway's own errors are not in Errata's format.
  throw apiError(reply?.error?.message ?? "The server failed to answer. Try again shortly.", response.status, reply?.error?.code);
}

export const request = (method, path, options = {}) => exchange(method, path, options, replyOf);

/** Asks for server-sent events. Calls `onText` with each piece of the answer, and resolves with the whole reply. */
export function stream(path, options, onText) {
  return exchange("POST", path, { ...options, body: { ...options.body, stream: true } }, async (response, alive) => {
    if (!response.ok) return replyOf(response);
    for await (const line of linesOf(response, alive)) {
      const event = line.startsWith("data:") ? JSON.parse(line.slice(5)) : {};
      if (event.type === "text") onText(event.text);
      if (event.type === "finished") return event;
      if (event.type === "error") break;
    }
    throw apiError("The answer broke off before its end. Try again.");
  });
}

async function* linesOf(response, alive) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (let piece; !(piece = await reader.read()).done; ) {
    alive();
    const lines = (unfinished + piece.value).split("\n");
    unfinished = lines.pop();
    yield* lines;
  }
}

/** Resolves with the reply if `path` takes the token. */
export async function tryToken(path, token, refusal) {
  // fetch cannot put other characters in a header.
  if (!/^[ -~]+$/.test(token)) throw apiError(refusal, 401);
  return request("GET", path, { token }).catch((error) => {
    throw error.code === "forbidden" || error.status === 401 ? apiError(refusal, 401) : error;
  });
}

/** A value that lasts until the tab is closed; where storage is blocked or full, until the page is left. */
export function remembered(name, initial) {
  const key = `errata.${name}`;
  let value = initial;
  try {
    value = JSON.parse(sessionStorage.getItem(key)) ?? initial;
  } catch {}
  return {
    get: () => value,
    set(next) {
      value = next;
      try {
        sessionStorage.removeItem(key);
        if (next != null) sessionStorage.setItem(key, JSON.stringify(next));
      } catch {}
    },
  };
}

/** What was typed into dialogs and not saved, by dialog. */
export const drafts = remembered("drafts", {});
