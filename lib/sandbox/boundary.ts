import type { Boundary } from "../core/boundary.ts";
import type { Policy } from "../core/policy.ts";
import { isInside, realPath, resolveTyped } from "../system/paths.ts";
import { withStoredSpelling } from "../system/unicode-names.ts";
import { DenyRules } from "./deny.ts";
import type { Sandbox } from "./sandbox.ts";
import { secretTest } from "./secret-files.ts";

/** Applies a policy to the paths and commands of tool calls. Paths are judged by where their links lead too. */
export function createBoundary(sandbox: Sandbox, policy: Policy): Boundary {
  const { host } = sandbox;
  const { place, write } = policy;
  const bases = new Set([place.root, place.workdir, ...write.neighbours, ...write.folders]);
  const deny = new DenyRules(policy.deny, [...bases], host.userHome);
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
  const tempAdvice = (real: string): string =>
    policy.sandbox === "strict" && isInside(real, "/tmp")
      ? " Commands and file tools share $TMPDIR, but not /tmp."
      : "";
  return {
    absolute,
    forReading(path) {
      const real = locate("Read", path);
      if (sandbox.mayRead(real)) return real;
      throw new Error(
        `Refused: the sandbox hides ${real}.${tempAdvice(real)} The user can allow it with --read-dir DIR.`,
      );
    },
    forWriting(path) {
      const real = locate("Edit", path);
      if (sandbox.mayWrite(real)) return real;
      throw new Error(
        `Refused: ${real} is outside this agent's boundary, ${place.root}.${
          tempAdvice(real)
        } The user can allow it with --add-dir DIR.`,
      );
    },
    mayRead: (real) => !isSecret(real) && sandbox.mayRead(real) && !deny.ruleForPath("Read", real),
    deniesEdits: deny.deniesEdits,
    ruleAgainstEdit: (path) => deny.ruleForPath("Edit", path),
    checkCommand: (command, workdir = ".") => deny.checkCommand(command, absolute(workdir)),
  };
}
