// One request to a forge and its answer, within a deadline. It follows redirects itself, to keep the token safe.
import { formatDuration } from "../util/duration.ts";
import { messageOf } from "../util/errors.ts";
import { ForgeError, ForgeTimeout } from "./error.ts";
import { excerptOf } from "./log.ts";

const MAX_REDIRECTS = 5;
const MAX_JSON_MB = 32;

export interface Exchange {
  /** `METHOD path`, for messages. */
  name: string;
  method: string;
  url: URL;
  /** They go to `url`'s host alone. */
  headers: Record<string, string>;
  body?: object;
  /** A log may be served by another host, and only an excerpt is kept. */
  isLog?: boolean;
  deadlineMs: number;
  signal: AbortSignal;
  /** Words a failure. */
  fail(text: string, status?: number): ForgeError;
}

export interface Reply {
  status: number;
  headers: Headers;
  text: string;
}

export async function exchange(request: Exchange): Promise<Reply> {
  const { name, method, body, isLog, deadlineMs, fail, url: { origin } } = request;
  const deadline = AbortSignal.timeout(deadlineMs);
  const signal = AbortSignal.any([request.signal, deadline]);
  try {
    for (let redirects = 0, { url } = request;; redirects++) {
      const headers = url.origin === origin ? request.headers : {};
      const response = await fetch(url, { method, headers, body: JSON.stringify(body), redirect: "manual", signal });
      const { status } = response;
      const location = status >= 300 && status < 400 && response.headers.get("location");
      if (!location) {
        const text = await (isLog ? readLog(response) : readWhole(response));
        if (text === undefined) throw fail(`answered ${name} with more than ${MAX_JSON_MB} MB`, status);
        if (url.origin === origin) return { status, headers: response.headers, text };
        // Another host has not seen the token, and its limits are not the forge's.
        return { status: response.ok ? status : 404, headers: new Headers(), text };
      }
      await response.body?.cancel();
      url = new URL(location, url);
      if (redirects === MAX_REDIRECTS) throw fail(`redirects ${name} too many times`, status);
      if (url.origin !== origin && !(isLog && /^https?:$/.test(url.protocol))) {
        throw fail(`redirects ${name} to ${url.origin}, which gets no token. Check the forge's url`, status);
      }
    }
  } catch (error) {
    request.signal.throwIfAborted();
    if (error instanceof ForgeError) throw error;
    if (!deadline.aborted) throw fail(`did not answer ${name}: ${messageOf(error)}`);
    throw new ForgeTimeout(fail(`did not answer ${name} within ${formatDuration(deadlineMs)}`).message);
  }
}

/** Returns undefined for a body that is too large. */
async function readWhole({ body }: Response): Promise<string | undefined> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of body ?? []) {
    chunks.push(chunk);
    size += chunk.length;
    if (size > MAX_JSON_MB * 2 ** 20) return undefined;
  }
  return new TextDecoder().decode(Buffer.concat(chunks));
}

function readLog({ body }: Response): Promise<string> {
  return excerptOf(body?.pipeThrough(new TextDecoderStream()) ?? []);
}
