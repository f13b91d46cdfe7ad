// Recognises the sandbox's refusals in a command's output. The kernel does not report them, so this goes by the words.
import { existsSync } from "node:fs";
import { dirname } from "node:path";
import type { Host } from "../core/host.ts";
import type { Policy } from "../core/policy.ts";
import { isInside, realPath, resolveTyped } from "../system/paths.ts";
import { attempt } from "../util/errors.ts";
import { missingVariables } from "./home/variables.ts";
import { secretTest } from "./secret-files.ts";
import type { Session } from "./session.ts";

const DENIED =
  /permission denied(?! \(publickey)|\bEACCES\b(?!["'`])|AccessDeniedException|cross-device link|readonly database|no new privileges/i;
const READ_ONLY = /read-only file system|\bEROFS\b/i;
const MISSING = /no such file|\bENOENT\b|not found|does not exist|cannot (find|connect)|can't open|NoSuchFile/i;
const UNREACHABLE = /network is unreachable|ENETUNREACH|could not resolve host|name resolution|EAI_AGAIN|UnknownHost/i;
const NOBODY_LISTENS = /connection refused|ECONNREFUSED|(failed to|couldn't) connect to/i;
const NO_GIT_LOGIN =
  /could not read (Username|Password)|denied \(publickey|Host key verification failed|authentication agent|failed to sign/;
const CONFIG_IN_USE = /config\b.{0,100}(resource busy|read-only file system)|could not (write|commit) config file/i;
/** In the words of npm, pnpm, pip, uv, Cargo, Go, Maven and Gradle. A bare 401 is in too many projects' own tests. */
const NO_REGISTRY_LOGIN = new RegExp([
  /\bE40[137]\b|ENEEDAUTH|ERR_PNPM_FETCH_40[13]|User for \S+:|valid authentication credentials|no token found/.source,
  /(successful HTTP response|reading http|Could not (transfer|GET|HEAD)).{0,300}\b40[137]\b/.source,
].join("|"));
const UNSET = /not (set|defined|found)|unset|missing|required|undefined|unbound|must|empty|KeyError|replace env/i;
const PATH_IN_TEXT = /[^\s'"`‘’“”:,;()[\]<>=]*\/[^\s'"`‘’“”:,;()[\]<>]*/g;
const MAX_LINES = 50;
const MAX_LINE_CHARS = 1000;
const MAX_NAMED = 3;

/** Returns why the sandbox may have refused a command, and the flags that would allow it. */
export function explainRefusal(output: string, host: Host, policy: Policy, session?: Session): string | undefined {
  const { network, isolated } = policy;
  const reasons = [
    ...session ? [...fileReasons(output, host, policy, session), ...credentialReasons(output, policy, session)] : [],
    session && output.includes("ERR_PNPM_UNEXPECTED_STORE") &&
    "pnpm has a store of helix's own, so run pnpm install first (the user can allow theirs with --add-dir ~/.local/share/pnpm/store)",
    !network.tcp && DENIED.test(output) && "--no-network denies TCP",
    isolated && UNREACHABLE.test(output) &&
    "commands reach other hosts only through the proxy in $https_proxy (the user can allow one with --allow-net HOST[:PORT])",
    isolated && NOBODY_LISTENS.test(output) &&
    "this run has a loopback of its own (the user can add a port of the machine's with --allow-net 127.0.0.1:PORT)",
  ].filter(Boolean);
  return reasons.length ? `The sandbox may have refused this: ${reasons.join(", and ")}.` : undefined;
}

/** Returns a message if a command expands a variable that is withheld, and does not set it itself. */
export function withheldFrom(command: string, policy: Policy): string | undefined {
  const used = new Set(command.match(/(?<=\$\{?)\w+/g));
  if (!used.size) return undefined;
  const names = missingVariables(policy).filter((name) => used.has(name) && !command.includes(`${name}=`));
  return names.length ? `The sandbox withholds ${describeWithheld(names)}.` : undefined;
}

function fileReasons(output: string, host: Host, policy: Policy, session: Session): (string | false)[] {
  const lines = linesWith(output, [MISSING, DENIED]);
  const isReadOnly = READ_ONLY.test(output);
  if (!lines.length && !isReadOnly) return [];
  const hidden = hiddenPaths(lines, host, policy, session);
  // No flag opens helix's own secrets.
  const named = hidden.filter((path) => !secretTest(host)(path)).slice(0, MAX_NAMED);
  const folders = [policy.place.root, ...policy.write.folders].join(", ");
  const flags = policy.isolated ? "--add-dir DIR" : "--add-dir DIR or --sandbox off";
  return [
    named.length > 0 &&
    `commands cannot see ${named.join(", ")} (the user can allow reads with --read-dir PATH, and writes with ${flags})`,
    session.backend.limitsFiles && (isReadOnly || DENIED.test(output) && !hidden.length) &&
    `commands can write only in ${folders}, $TMPDIR and tool caches (the user can allow more with ${flags})`,
  ];
}

function credentialReasons(output: string, policy: Policy, session: Session): (string | false)[] {
  const { read, variables: { withheld } } = policy;
  const words = new Set(withheld.length ? linesWith(output, [UNSET]).join().match(/\w+/g) : []);
  const names = words.size ? missingVariables(policy).filter((name) => words.has(name)) : [];
  const settings = session.home?.filteredSettings ?? [];
  const lacksLogin = NO_REGISTRY_LOGIN.test(output);
  return [
    !read.gitCredentials && NO_GIT_LOGIN.test(output) &&
    "commands have none of the user's git credentials (the user can pass them on with --git-credentials)",
    CONFIG_IN_USE.test(output) && session.withheldLogins.length > 0 &&
    "git's configuration holds a login, so commands get a read-only copy without it (the user can allow changes with --add-dir .git)",
    lacksLogin && settings.length > 0 &&
    `commands get ${settings.join(", ")} without credentials (the user can allow one whole with --read-dir PATH)`,
    names.length > 0 && `it withholds ${describeWithheld(names)}`,
    lacksLogin && !names.length && withheld.length > 0 &&
    "it withholds some variables (helix context lists them, and the user can pass one on with --env NAME)",
  ];
}

function describeWithheld(names: string[]): string {
  const named = names.slice(0, MAX_NAMED);
  return `${named.join(", ")} (the user can allow that with ${named.map((name) => `--env ${name}`).join(" ")})`;
}

function linesWith(output: string, faults: RegExp[]): string[] {
  if (!faults.some((fault) => fault.test(output))) return [];
  return output.split("\n").filter((line) => line.length < MAX_LINE_CHARS && faults.some((fault) => fault.test(line)))
    .slice(0, MAX_LINES);
}

/** Returns the machine's paths that these lines name and commands cannot reach. One in the private home is the user's. */
function hiddenPaths(lines: string[], { userHome }: Host, { place }: Policy, session: Session): string[] {
  const { home, backend, files } = session;
  const words = lines.flatMap((line) => line.replaceAll("unix://", " ").match(PATH_IN_TEXT) ?? []);
  const paths = words.filter((word) => !word.startsWith("//")).flatMap((word) => {
    const path = resolveTyped(word, place.workdir, home?.path ?? userHome);
    const isInHome = home && isInside(path, home.path);
    const meant = isInHome && !existsSync(path) ? userHome + path.slice(home.path.length) : path;
    const real = attempt(() => realPath(meant));
    return real && (backend.limitsFiles || meant !== path) && !(home && isInside(real, home.path)) ? [real] : [];
  });
  return [...new Set(paths)].filter((path) => files.of(path) === "hidden" && isOnTheMachine(path));
}

/** Rules out words that only look like paths, and the folders in which the run has files of its own. */
function isOnTheMachine(path: string): boolean {
  if (/^\/(proc|dev)(\/|$)|^\/(tmp)?$/.test(path)) return false;
  return existsSync(path) || !["/", "/tmp"].includes(dirname(path)) && existsSync(dirname(path));
}
