// Calls to the agent. Paths are relative, so the page works behind a proxy's prefix.

import { byId } from "./dom.js";

// A connection that died silently would otherwise leave the page looking live.
const PATIENCE_S = 15;

/** Returns the answer's JSON, or throws an Error that has a `status` where the agent answered. */
export async function request(path, { method, body, signal, waitS = 0 } = {}) {
  for (;;) {
    await login;
    const token = sessionStorage.getItem("token");
    const timeout = AbortSignal.timeout(1000 * (waitS + PATIENCE_S));
    const response = await fetch(path, {
      method,
      body: JSON.stringify(body),
      headers: { ...(token && { Authorization: `Bearer ${token}` }), ...(body && { "Content-Type": "application/json" }) },
      cache: "no-store",
      signal: signal ? AbortSignal.any([signal, timeout]) : timeout,
    });
    if (response.ok) return response.status === 204 ? null : response.json();

    const answer = await response.json().catch(() => null);
    if (response.status !== 401) {
      throw Object.assign(new Error(answer?.error ?? `HTTP status ${response.status}`), { status: response.status });
    }
    if (token === sessionStorage.getItem("token")) login ??= askForToken(token !== null);
  }
}

// Every request that is refused waits on the same dialog.
let login = null;

function askForToken(refused) {
  const hint = byId("login-hint");
  hint.className = refused ? "bad" : "plain";
  hint.textContent = refused
    ? "The agent refused that token. Try again."
    : "Enter one of its tokens; the role read is enough. It is kept until this tab closes.";
  const dialog = byId("login");
  byId("token").value = "";
  dialog.showModal();
  return new Promise((resolve) => {
    // The page is of no use without a token, so Escape does not dismiss the dialog.
    dialog.onclose = () => login && dialog.showModal();
    dialog.onsubmit = () => {
      sessionStorage.setItem("token", byId("token").value.trim());
      login = null;
      resolve();
    };
  });
}
