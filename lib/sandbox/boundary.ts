import type { Boundary } from "../core/boundary.ts";
import type { Policy } from "../core/policy.ts";
import { realPath, resolveTyped } from "../system/paths.ts";
import { withStoredSpelling } from "../system/unicode-names.ts";
import { DenyRules } from "./deny.ts";
import { pathMatcher } from "./path-pattern.ts";
import type { Sandbox } from "./sandbox.ts";
import { secretTest } from "./secret-files.ts";

/** The usual variables that make a shell or a program run other code, with which a project could get round an allow list. */
const CHOOSES_CODE =
  /^(HOME|ENV|SHELL|IFS|PS4|VISUAL|(BASH|LD_|DYLD_|GIT_|XDG_|LESS|NPM_CONFIG_).*|.*(PATH|PAGER|EDITOR|OPTS?|OPTIONS|WRAPPER))$/i;

/** Applies a policy to the paths and commands of tool calls. Paths are judged by where their links lead too. */
export function createBoundary(sandbox: Sandbox, policy: Policy): Boundary {
  const { host } = sandbox;
  const { place, write } = policy;
  const bases = new Set([place.root, place.workdir, ...write.neighbours, ...write.folders]);
  const deny = new DenyRules(policy.deny, [...bases], host.userHome, policy.ask);
  const isSecret = secretTest(host);
  const absolute = (path: string): string => {
    const expanded = path.replace(/^\$(TMPDIR|\{TMPDIR\})(?=\/|$)/, () => sandbox.tempDir);
    return withStoredSpelling(resolveTyped(expanded, place.workdir, host.userHome));
  };
  const locate = (kind: "Read" | "Edit", path: string): string => {
    const named = absolute(path);
    const real = realPath(named);
    if (isSecret(real)) throw new Error(`${path} may hold helix's own secrets, so no tool can use it.`);
    for (const candidate of [named, real]) {
      deny.checkPath(kind, candidate);
      // An edit that misses shows the lines around it, so what may not be read may not be edited either.
      if (kind === "Edit") deny.checkPath("Read", candidate);
    }
    return real;
  };
  return {
    absolute,
    forReading(path) {
      const real = locate("Read", path);
      if (sandbox.mayRead(real)) return real;
      throw new Error(
        `Refused: the sandbox hides ${real}.${sandbox.adviceOn(real)} The user can allow it with --read-dir PATH.`,
      );
    },
    forWriting(path) {
      const real = locate("Edit", path);
      if (sandbox.mayWrite(real)) return real;
      if (sandbox.holdsLogin(real)) {
        throw new Error(`Refused: ${real} holds a git login. The user can allow changes with --add-dir .git`);
      }
      throw new Error(
        `Refused: ${real} is outside this agent's boundary, ${place.root}.${
          sandbox.adviceOn(real)
        } The user can allow it with --add-dir DIR.`,
      );
    },
    mayRead: (real) => !isSecret(real) && sandbox.mayRead(real) && !deny.ruleForPath("Read", real),
    deniesEdits: deny.deniesEdits,
    ruleAgainstEdit: (path) => deny.ruleForPath("Edit", path),
    async checkCommand(command, workdir = ".") {
      await deny.checkCommand(command, absolute(workdir));
      for (const patterns of policy.allow) (await import("./allow-list.ts")).checkAllowed(command, patterns);
    },
    async mayFit(pattern, { command, reads, writes }) {
      if (command) return (await import("./command-parts.ts")).mayRun(command, pattern);
      const file = writes ?? reads;
      if (!file) return true;
      // Unlike in a deny rule, "src/**" is here only the folder at the top.
      const fits = pathMatcher(pattern.replace(/^(?![~.*])[^/]+\/\*\*$/, "./$&"), [...bases], host.userHome);
      return fits(absolute(file)) || fits(realPath(absolute(file)));
    },
    allowedVariables: (variables) =>
      Object.fromEntries(
        Object.entries(variables).filter(([name]) => !policy.allow.length || !CHOOSES_CODE.test(name)),
      ),
  };
}
