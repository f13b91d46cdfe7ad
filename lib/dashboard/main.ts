import { hasToken, setToken, signIn } from "./client.ts";
import { type Content, el, fill, notify } from "./dom.ts";
import { fleetList, fleetView, jobView } from "./fleets.ts";
import { runList, runView } from "./runs.ts";
import { form } from "./widgets.ts";

let leave = new AbortController();

function signInView(): Content[] {
  return [
    el("h1", {}, "Sign in"),
    el("p", {}, "Open the link that helix serve printed, or paste the token from the api-token file in helix's home."),
    form([{ name: "token", label: "Token", kind: "password", required: true }], "Sign in", ({ token }) => {
      setToken(String(token));
      return route();
    }),
  ];
}

function viewAt([section, id, part]: string[], signal: AbortSignal): Content[] {
  if (!hasToken()) return signInView();
  if (section === "older") return runList(signal, id);
  // An id goes into a request's path, and this one came from a link that anyone could have written.
  const safeId = id && /^(?!\.+$)[\w.-]+$/.test(id) ? id : undefined;
  if (section === "runs") return safeId ? runView(signal, safeId, part && encodeURIComponent(part)) : runList(signal);
  if (!safeId) return fleetList(signal);
  return part ? jobView(signal, safeId, part) : fleetView(signal, safeId);
}

async function route(): Promise<void> {
  notify("");
  const code = /^#code=(.+)/.exec(location.hash)?.[1];
  if (code) {
    history.replaceState(null, "", "#/fleets");
    await signIn(code).catch(() => hasToken() || notify("That link has expired."));
  }
  const path = location.hash.split("/").slice(1).map(decodeURIComponent);
  leave.abort();
  leave = new AbortController();
  fill(document.querySelector("main")!, viewAt(path, leave.signal)).focus({ preventScroll: true });
  const current = path[0] === "runs" || path[0] === "older" ? "#/runs" : "#/fleets";
  for (const tab of document.querySelectorAll<HTMLAnchorElement>("nav a")) {
    tab.ariaCurrent = tab.hash === current ? "page" : null;
  }
}

addEventListener("hashchange", route);
await route();
