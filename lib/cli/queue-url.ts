import { UsageError } from "../core/errors.ts";
import { withoutCredentials } from "../core/secrets.ts";
import { readFleet } from "../fleet/log.ts";
import type { Runtime } from "../runtime/runtime.ts";
import { attempt } from "../util/errors.ts";
import type { Invocation } from "./arguments.ts";
import { openRuntime, restart } from "./open-runtime.ts";

/** A runtime that knows the queue's password as a secret, and the queue's whole URL if one is given. */
export function openWithQueue(invocation: Invocation): { runtime: Runtime; queue?: string } {
  const { launch } = invocation;
  const flag = invocation.text("queue")?.trim();
  const variable = launch.env.HELIX_QUEUE?.trim();
  const given = variable && (!flag || flag === withoutCredentials(variable)) ? variable : flag;
  if (given === undefined) return { runtime: openRuntime(invocation) };
  const { href, password } = parse(given, given === flag ? "--queue" : "HELIX_QUEUE");
  const shown = withoutCredentials(href);

  // Any process can read a command line, and a confined one cannot read an environment.
  if (given === flag && href !== shown) {
    restart(invocation, { HELIX_QUEUE: href }, (arg) => arg.replace(flag, () => shown));
  }
  // Whatever HELIX_QUEUE holds is hidden in all that is stored, and a fleet must store an address that is no secret.
  if (variable === shown) delete launch.env.HELIX_QUEUE;
  const secrets = password ? [password, decodeURIComponent(password)] : [];
  // A weak password is too like ordinary text to be hidden wherever it occurs, but no variable need hand it over.
  for (const [name, value = ""] of Object.entries(launch.env)) {
    if (secrets.includes(value)) delete launch.env[name];
  }
  return { runtime: openRuntime(invocation, secrets), queue: href };
}

/** For a stored fleet. `HELIX_QUEUE` can supply its queue's password, but only `--queue` moves it to another. */
export function queueOf(
  invocation: Invocation,
  { host }: Runtime,
  fleet: string,
  given: string | undefined,
): string | undefined {
  return invocation.has("queue") || given && withoutCredentials(given) === readFleet(host, fleet).state.plan.queue
    ? given
    : undefined;
}

/** Strict, since a password anywhere but in its place, as in `?password=`, would be shown and stored. */
function parse(text: string, source: string): URL {
  const url = URL.parse(text);
  const isPlain = url?.hostname && /^rediss?:$/.test(url.protocol) &&
    /^(\/\d*)?$/.test(url.pathname + url.search + url.hash) &&
    attempt(() => decodeURIComponent(`${url.username}:${url.password}`));
  if (isPlain) return url;
  throw new UsageError(
    `${source} takes a URL such as redis://HOST:6379 or rediss://USER:PASSWORD@HOST:6380/0, with nothing after it. Percent-encode the password.`,
  );
}
