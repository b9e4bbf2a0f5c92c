// Requests to the node, under one token at a time.

// A request that is lost without a trace must not stop the polling for ever.
const GIVE_UP_AFTER_MS = 10_000;

let session = new AbortController();

export const hasToken = () => sessionStorage.getItem("token") !== null;

/** Ends the last token's requests, so that none of their replies is shown under the next. */
export function setToken(token) {
  session.abort();
  session = new AbortController();
  if (token === null) sessionStorage.removeItem("token");
  else sessionStorage.setItem("token", encodeURIComponent(token));
}

export async function get(path) {
  const reply = await fetch(path, {
    headers: hasToken() ? { authorization: `Bearer ${sessionStorage.getItem("token")}` } : {},
    signal: AbortSignal.any([session.signal, AbortSignal.timeout(GIVE_UP_AFTER_MS)]),
  });
  if (!reply.ok) throw Object.assign(new Error(await reply.text()), { status: reply.status });
  return reply;
}
