// Calls the HTTP API with this browser's token.
import { Store } from "./store.ts";

const TOKEN_KEY = "helix-token";
const TOKEN_PATTERN = /^[!-~]+$/;

/** A request that failed. The message is fit to show, and the code is the API's, or `unreachable`. */
export class ApiError extends Error {
  constructor(readonly code: string, message: string) {
    super(message);
  }
}

/** The token of a browser that is signed in or, for one that is not, why. */
export const session = new Store<{ token?: string; reason?: string }>({ token: storedToken() });

// Signing in or out in one tab does so in all.
addEventListener("storage", () => session.set({ token: storedToken() }));

function storedToken(): string | undefined {
  return TOKEN_PATTERN.exec(localStorage.getItem(TOKEN_KEY) ?? "")?.[0];
}

/** Stores the token once the server has accepted it. An error's message starts with the field's name, as the API's do. */
export async function signIn(token: string): Promise<void> {
  const advice = /^["'`‘“„«]/.test(token) ? "Leave out the quotes." : "Copy it again.";
  const refusal = new ApiError("unauthorized", `token: That is not this server's token. ${advice}`);
  // A browser refuses to send a header with any other character.
  if (!TOKEN_PATTERN.test(token)) throw refusal;
  await send("GET", "v1/server", token).catch((error) => {
    throw error.code === "unauthorized" ? refusal : error;
  });
  localStorage.setItem(TOKEN_KEY, token);
  session.set({ token });
}

/** Trades the code in the link that `helix serve` printed for the token. */
export async function signInWithCode(code: string): Promise<void> {
  try {
    await signIn((await send<{ token: string }>("POST", "sign-in", code)).token);
  } catch {
    if (!session.value.token) signOut("That link has expired. Paste the token instead.");
  }
}

export function signOut(reason?: string): void {
  localStorage.removeItem(TOKEN_KEY);
  session.set({ reason });
}

export function get<Answer>(path: string, signal?: AbortSignal): Promise<Answer> {
  return call("GET", path, { signal });
}

export function post<Answer>(path: string, body: object = {}): Promise<Answer> {
  return call("POST", path, { body: JSON.stringify(body) });
}

export function remove<Answer>(path: string): Promise<Answer> {
  return call("DELETE", path, {});
}

async function call<Answer>(method: string, path: string, init: RequestInit): Promise<Answer> {
  const { token } = session.value;
  return await send<Answer>(method, `v1/${path}`, token, init).catch((error) => {
    if (error.code === "unauthorized" && token === session.value.token) {
      signOut("The server no longer accepts this browser's token. Sign in again.");
    }
    throw error;
  });
}

async function send<Answer>(method: string, path: string, token?: string, init?: RequestInit): Promise<Answer> {
  let response: Response;
  let answer: Answer & { error?: { code: string; message: string } };
  try {
    response = await fetch(path, { ...init, method, headers: { authorization: `Bearer ${token}` } });
    answer = await response.json();
  } catch {
    // An answer that is not JSON is a proxy's, and means the same.
    throw new ApiError("unreachable", "The server does not answer. Check that helix serve is running.");
  }
  if (response.ok) return answer;
  throw new ApiError(answer.error?.code ?? "unknown", answer.error?.message ?? `The server said ${response.status}.`);
}
