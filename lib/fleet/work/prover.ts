// Holds the work in a job's clone to the checks, and says what has been proved of it.
import { checkChange, checkWork } from "../../agent/check-answer.ts";
import { readFlags } from "../../agent/checks/not-weakened.ts";
import type { Change } from "../../core/change.ts";
import type { Check, Examination, Work } from "../../core/check.ts";
import type { Failure } from "../../core/errors.ts";
import type { Verdict } from "../../core/proof.ts";
import type { Staged } from "../../git/staging.ts";
import { type Base, changeOf, changeToTree } from "../../git/tree-change.ts";
import type { Findings as Flags } from "../../proof/weakened.ts";
import { once } from "../../util/once.ts";
import type { Findings } from "../protocol/evidence.ts";
import { baseOf, type JobClone, ownBaseOf, startOf } from "./job-clone.ts";
import { judgeJob } from "./job-judge.ts";

export class Prover {
  /** By tree, since the one that was checked last is mostly the one that leaves. */
  readonly #flags = new Map<string, Promise<Flags>>();
  readonly #verdicts = new Map<string, Promise<{ key: string; verdict: Verdict } | undefined>>();

  /** Only the latest, since it holds the contents that it has read. */
  #latest?: { key: string; change: Promise<Change> };

  /** The latest look at the work. It holds until the next pass or command, unless the agent has left something running. */
  #look?: { staged: Staged; commandsRun: number };
  #isBusy = false;
  #readInPass?: () => Promise<Staged>;

  constructor(private readonly clone: JobClone) {}

  /** Returns the work as a commit would hold it if it were made now. */
  async present(): Promise<Staged> {
    const { commandsRun } = this.clone;
    if (this.#isBusy || this.#look?.commandsRun !== commandsRun) {
      this.#look = { staged: await this.clone.stage(), commandsRun };
    }
    return this.#look.staged;
  }

  /** Begins one pass through the checks. `isBusy` says that something which the agent started may still write. */
  examine(isBusy = false): Examination {
    this.#look = undefined;
    this.#isBusy = isBusy;
    return this.#examinationOf(this.#readInPass = once(() => this.present()));
  }

  /** Tells whether the commands of this pass have changed the work that they were to check. */
  async wasRewritten(): Promise<boolean> {
    return (await this.#readInPass?.())?.tree !== (await this.present()).tree;
  }

  /** Holds work that no agent answers for to every check. `more` come before the judge. */
  check(more: Check[]): Promise<Failure | undefined> {
    return checkWork(this.#workOf(this.examine()), more);
  }

  /** Holds the work that is about to leave to the checks that only read it, since a command may have written last. */
  checkLeaving(staged: Staged): Promise<Failure | undefined> {
    const verdict = async (): Promise<Verdict | undefined> => (await this.#verdictOn(staged.tree))?.verdict;
    return checkChange(this.#workOf({ ...this.#examinationOf(() => Promise.resolve(staged)), verdict }));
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

  #examinationOf(read: () => Promise<Staged>): Examination {
    const { order, settings: { test, verify, judge } } = this.clone;
    return {
      change: once(async () => this.#changeTo(ownBaseOf(order), (await read()).tree)),
      weakenings: async () => test || verify ? (await this.#flagsOf((await read()).tree)).weakened : [],
      // The commands may have written since the work was read.
      verdict: async () => judge ? (await this.#verdictOn((await this.present()).tree))?.verdict : undefined,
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
    if (this.#latest?.key !== key) this.#latest = { key, change: this.#readChange(base, tree) };
    return this.#latest.change;
  }

  async #readChange(base: Base, tree: string): Promise<Change> {
    const { git, order } = this.clone;
    const staged = !base.merge && base.start === startOf(order) && this.#look?.staged;
    return staged && staged.tree === tree
      ? changeOf(git, [base.start], staged.entries)
      : await changeToTree(git, base, tree);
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
