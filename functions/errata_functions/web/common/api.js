// Calls Errata's API. Paths are relative, so the pages also work under a proxy's prefix.

class ApiError extends Error {
  constructor(message, status = 0, code = "") {
    super(message);
    Object.assign(this, { status, code });
  }
}

export async function request(method, path, { body, query = {}, token } = {}) {
  const given = Object.entries(query).filter(([, value]) => value != null && value !== "");
  const headers = { ...(token && { Authorization: `Bearer ${token}` }), ...(body && { "Content-Type": "application/json" }) };
  const url = given.length ? `${path}?${new URLSearchParams(given)}` : path;
  const response = await fetch(url, { method, headers, body: body && JSON.stringify(body) }).catch(() => {
    throw new ApiError("Errata could not be reached. Check your connection and try again.");
  });
  const reply = await response.json().catch(() => null);
  if (response.ok && reply) return reply;
  // A gateway's own errors are not in Errata's format.
  const message = reply?.error?.message ?? `The server failed to answer (status ${response.status}). Try again shortly.`;
  throw new ApiError(message, response.status, reply?.error?.code);
}

/** Resolves if `path` takes the token. */
export async function tryToken(path, token, refusal) {
  // fetch cannot put other characters in a header.
  if (!/^[ -~]+$/.test(token)) throw new ApiError(refusal, 401);
  await request("GET", path, { token }).catch((error) => {
    throw ["unauthorized", "forbidden"].includes(error.code) || error.status === 401 ? new ApiError(refusal, 401) : error;
  });
}

// What a tab remembers until it is closed. Where storage is blocked or full, it lasts until the page is left.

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
