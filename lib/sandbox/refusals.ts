// Recognises the sandbox's refusals in a command's output. The kernel does not report them, so this goes by the words.
import { existsSync } from "node:fs";
import { dirname } from "node:path";
import type { Policy } from "../core/policy.ts";
import { realPath, resolveTyped } from "../system/paths.ts";
import { attempt } from "../util/errors.ts";
import type { FileView } from "./strict/file-view.ts";

const DENIED =
  /permission denied|\bEACCES\b(?!["'`])|AccessDeniedException|cross-device link|readonly database|no new privileges/i;
const READ_ONLY = /read-only file system|\bEROFS\b/i;
const MISSING = /no such file|\bENOENT\b|not found|does not exist|cannot find|NoSuchFile/i;
const UNREACHABLE = /network is unreachable|ENETUNREACH|could not resolve host|name resolution|EAI_AGAIN|UnknownHost/i;
const NOBODY_LISTENS = /connection refused|ECONNREFUSED|(failed to|couldn't) connect to/i;
const PATH_IN_TEXT = /[^\s'"`‘’“”:,;()[\]<>=]*\/[^\s'"`‘’“”:,;()[\]<>]*/g;
const MAX_LINES = 50;
const MAX_LINE_CHARS = 1000;
const MAX_PATHS = 3;

/** Returns why the default sandbox may have refused a command. `confinesFiles` is false where it limits no writes. */
export function explainRefusal(output: string, policy: Policy, confinesFiles: boolean): string | undefined {
  if (!DENIED.test(output)) return undefined;
  return sentence([confinesFiles && writeLimit(policy, "--add-dir DIR or --sandbox off"), noNetwork(policy)]);
}

/** Returns why the strict sandbox may have refused a command. To a command, a hidden file is one that does not exist. */
export function explainStrictRefusal(output: string, policy: Policy, view: FileView): string | undefined {
  const lines = output.split("\n").filter((line) => line.length < MAX_LINE_CHARS);
  const pathsWith = (...faults: RegExp[]): string[] => {
    const words = lines.filter((line) => faults.some((fault) => fault.test(line))).slice(0, MAX_LINES)
      .flatMap((line) => line.match(PATH_IN_TEXT) ?? []).filter((word) => !word.startsWith("//"));
    const { place, env } = policy;
    return [
      ...new Set(
        words.flatMap((word) => attempt(() => realPath(resolveTyped(word, place.workdir, env.HOME ?? "/"))) ?? []),
      ),
    ];
  };
  const hidden = pathsWith(MISSING, DENIED).filter((path) => !view.shows(path) && isOnTheMachine(path)).slice(
    0,
    MAX_PATHS,
  );
  const isReadOnly = READ_ONLY.test(output) || DENIED.test(output) && !hidden.length;
  return sentence([
    hidden.length > 0 &&
    `commands cannot see ${
      hidden.join(", ")
    } (the user can allow reads with --read-dir DIR, and writes with --add-dir DIR)`,
    isReadOnly && writeLimit(policy, "--add-dir DIR"),
    DENIED.test(output) && noNetwork(policy),
    UNREACHABLE.test(output) &&
    "commands reach other hosts only through the proxy in $https_proxy (the user can allow one with --allow-net HOST[:PORT])",
    NOBODY_LISTENS.test(output) &&
    "this run has a loopback of its own (the user can add a port of the machine's with --allow-net 127.0.0.1:PORT)",
  ]);
}

/** Rules out words that only look like paths, and the folders in which the run has files of its own. */
function isOnTheMachine(path: string): boolean {
  if (/^\/(proc|dev)(\/|$)|^\/(tmp)?$/.test(path)) return false;
  return existsSync(path) || !["/", "/tmp"].includes(dirname(path)) && existsSync(dirname(path));
}

function writeLimit({ place, write }: Policy, flags: string): string {
  const folders = [place.root, ...write.folders].join(", ");
  return `commands can write only in ${folders}, $TMPDIR and tool caches (the user can allow more with ${flags})`;
}

function noNetwork({ network }: Policy): string | false {
  return !network && "--no-network denies TCP";
}

function sentence(candidates: (string | false)[]): string | undefined {
  const reasons = candidates.filter(Boolean);
  return reasons.length ? `The sandbox may have refused this: ${reasons.join(", and ")}.` : undefined;
}
