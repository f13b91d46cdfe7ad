// Holds the work in a job's clone to the checks, and says what has been proved of it.
import { checkChange, checkWork } from "../../agent/check-answer.ts";
import { readFlags } from "../../agent/checks/not-weakened.ts";
import type { Change } from "../../core/change.ts";
import type { Check, Examination, Work } from "../../core/check.ts";
import type { Failure } from "../../core/errors.ts";
import type { Verdict } from "../../core/proof.ts";
import { previewTree } from "../../git/staging.ts";
import { type Base, changeToTree } from "../../git/tree-change.ts";
import type { Findings as Flags } from "../../proof/weakened.ts";
import { once } from "../../util/waiting.ts";
import type { Findings } from "../protocol/evidence.ts";
import { baseOf, type JobClone, ownBaseOf, startOf } from "./job-clone.ts";
import { judgeJob } from "./job-judge.ts";

export class Prover {
  /** By tree, since the one that was checked last is mostly the one that leaves. */
  readonly #flags = new Map<string, Promise<Flags>>();
  readonly #verdicts = new Map<string, Promise<{ key: string; verdict: Verdict } | undefined>>();

  /** Only the latest, since it holds the contents that it has read. */
  #latest?: { key: string; change: Promise<Change> };

  constructor(private readonly clone: JobClone) {}

  /** Returns the tree that a commit would have if it were made now. */
  presentTree(): Promise<string> {
    const { git, order, stageOptions } = this.clone;
    return previewTree(git, startOf(order), stageOptions);
  }

  /** Begins a look at the clone as it now is, for one pass through the checks. */
  examine(readTree = once(() => this.presentTree())): Examination {
    const { order, settings } = this.clone;
    const hasCommands = settings.test || settings.verify;
    return {
      change: once(async () => this.#changeTo(ownBaseOf(order), await readTree())),
      weakenings: async () => hasCommands ? (await this.#flagsOf(await readTree())).weakened : [],
      // The commands may have written since the tree was read.
      verdict: async () => settings.judge ? (await this.#verdictOn(await this.presentTree()))?.verdict : undefined,
    };
  }

  /** Holds work that no agent answers for to every check. `more` come before the judge. */
  check(more: Check[]): Promise<Failure | undefined> {
    return checkWork(this.#workOf(this.examine()), more);
  }

  /** Holds the tree that is about to leave to the checks that only read it, since a command may have written last. */
  checkTree(tree: string): Promise<Failure | undefined> {
    const verdict = async (): Promise<Verdict | undefined> => (await this.#verdictOn(tree))?.verdict;
    return checkChange(this.#workOf({ ...this.examine(() => Promise.resolve(tree)), verdict }));
  }

  /** It is for a tree that has passed every check. */
  async findingsOf(tree: string): Promise<Findings> {
    const { order: { heldTo }, settings: { test = null, verify = null }, folder } = this.clone;
    const { flags } = await this.#flagsOf(tree);
    const judged = await this.#verdictOn(tree);
    const flaky = test && folder.progress.isFlaky ? [{ kind: "flaky" as const, paths: [] }] : [];
    return {
      test,
      verify,
      judge: judged?.verdict ?? null,
      verdictKey: judged?.key,
      flags: [...flags, ...flaky],
      heldTo,
    };
  }

  #workOf(examination: Examination): Work {
    const { clone, clone: { boundary, secrets, settings } } = this;
    const run: Work["run"] = async (check) => (await clone.runCheck(check))?.message;
    return { ...examination, boundary, secrets, settings, run };
  }

  #flagsOf(tree: string): Promise<Flags> {
    return this.#flags.getOrInsertComputed(tree, async () => {
      const { order, order: { round, revert, revertTo = `${revert}^1` } } = this.clone;
      let whole = await this.#read(baseOf(order), tree);
      if (revert && whole.flags.length) whole = without(whole, await this.#read({ start: revert }, revertTo));
      if (!round || round.prove || !whole.weakened.length) return whole;
      // What a person or an earlier round did stays flagged, and is not this round's to undo.
      const own = await this.#read(ownBaseOf(order), tree);
      return {
        ...whole,
        weakened: own.weakened.filter(({ kind }) => whole.weakened.some((flag) => flag.kind === kind)),
      };
    });
  }

  #changeTo(base: Base, tree: string): Promise<Change> {
    const key = `${base.start} ${base.merge} ${tree}`;
    if (this.#latest?.key !== key) this.#latest = { key, change: changeToTree(this.clone.git, base, tree) };
    return this.#latest.change;
  }

  #read(base: Base, tree: string): Promise<Flags> {
    return readFlags(() => this.#changeTo(base, tree), this.clone);
  }

  #verdictOn(tree: string): Promise<{ key: string; verdict: Verdict } | undefined> {
    const { clone } = this;
    return this.#verdicts.getOrInsertComputed(tree, async () => {
      const change = clone.settings.judge && await this.#changeTo(baseOf(clone.order), tree);
      if (!change || !change.files.length) return undefined;
      return await judgeJob(clone, change, (await this.#flagsOf(tree)).flags);
    });
  }
}

function without({ flags, weakened }: Flags, excused: Flags): Flags {
  const unexcused = (found: Flags["flags"]): Flags["flags"] =>
    found.flatMap(({ kind, paths }) => {
      const known = new Set(excused.flags.find((flag) => flag.kind === kind)?.paths);
      const rest = paths.filter((path) => !known.has(path));
      return rest.length ? [{ kind, paths: rest }] : [];
    });
  return { flags: unexcused(flags), weakened: unexcused(weakened) };
}
