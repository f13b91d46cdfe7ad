// Asks git what a forge cannot be trusted to say of a pull request: its base, its conflicts, and what its head holds.
import { Failure } from "../../core/errors.ts";
import type { Forge, PullRequest } from "../../forge/forge.ts";
import type { Git } from "../../git/git.ts";
import { cleanlyMerged, wouldConflict } from "../../git/merge.ts";
import { evidenceOf } from "../job/evidence.ts";
import type { Job } from "../job/job.ts";
import type { PullState } from "../protocol/job.ts";
import type { BaseFacts } from "../protocol/pull-facts.ts";
import type { Sources } from "../repos/sources.ts";

export class History {
  readonly #tips = new Map<string, Promise<string>>();

  constructor(
    private readonly sources: Sources,
    private readonly job: Job,
    private readonly forge: Forge,
    private readonly pull: PullRequest,
  ) {}

  /** Returns the base's newest commit without a fetch. */
  async baseHead(): Promise<string | undefined> {
    return this.pull.baseHead ?? await this.sources.tipOf(this.job.plan, this.pull.baseBranch);
  }

  /**
   * A base that has merely moved is looked at only if something `dependsOnIt`, since that takes a fetch. Every round
   * and every merge does.
   */
  async base({ base: known, memory }: PullState, dependsOnIt: boolean): Promise<BaseFacts | undefined> {
    const { sources, job: { plan, delivery }, pull: { baseBranch: branch } } = this;
    const wasOwn = known?.branch === branch && known.is !== "other";
    if (!wasOwn && !await this.#isOwnBase()) return { branch, commit: "", is: "other" };
    if (!dependsOnIt && (wasOwn ? known.is === "own" : branch === delivery.branch?.baseBranch)) {
      return wasOwn ? known : undefined;
    }
    const commit = await this.baseHead();
    if (wasOwn && known.commit === commit) return known;
    // Each merge of the base is a further start, and the record knows of those that another machine has made.
    const starts = new Set([memory.start, memory.base, delivery.branch?.base].flatMap((start) => start ?? []));
    if (commit && starts.size === 1 && starts.has(commit)) return { branch, commit, is: "own" };
    const tip = await this.#fetched(branch);
    for (const start of starts) {
      if (!await sources.holds(plan, tip, start)) return { branch, commit: tip, is: "rewritten" };
    }
    return { branch, commit: tip, is: "own" };
  }

  async #isOwnBase(): Promise<boolean> {
    const { sources, forge, job: { plan, delivery }, pull, pull: { baseBranch } } = this;
    const own = delivery.branch?.baseBranch;
    if (!own) return false;
    if (baseBranch === own || await forge.isBaseRenamed(pull, own)) return true;
    if (plan.ref) return false;
    // Where a forge cannot rename the default branch, people make the new one the default, and delete the old.
    const { branches, defaultBranch } = await sources.headsOf(await sources.open(plan));
    return baseBranch === defaultBranch && !branches.has(own);
  }

  /** Git is asked only if an approval, or helix's own evidence, is for another commit than the head. */
  async sameChange({ approvals, sameChange: known }: PullState, hasBaseMoved: boolean): Promise<string[] | undefined> {
    const { sources, job, pull: { head, branch, baseBranch } } = this;
    const named = [...approvals, evidenceOf(job)].flatMap((each) => each?.commit ?? []);
    if (approvals.some(({ commit }) => commit === head) || named.every((commit) => commit === head)) return undefined;
    if (known?.[0] === head && !hasBaseMoved) return known;
    // The forge has yet to notice a push, so nothing can be said of the head that it shows.
    if (await this.#fetched(branch) !== head) return undefined;
    const base = await this.#fetched(baseBranch);
    const source = await sources.open(job.plan);
    if (await source.git.commitOf(`${head}^2`)) await sources.deepen(source, head, base);
    const commits = [head];
    for (let next: string | undefined = head; (next = await cleanlyMerged(source.git, next, base));) commits.push(next);
    return commits;
  }

  /** A forge may say "conflicts" while it is still looking, and says nothing of a draft, so git has the last word. */
  async conflicts(known: PullState): Promise<Pick<PullState, "conflicts" | "compared">> {
    const { sources, job, pull: { mergeability, head, baseHead, branch, baseBranch } } = this;
    const compared = `${head} ${baseHead ?? mergeability}`;
    if (compared === known.compared && (baseHead || known.conflicts)) return { conflicts: known.conflicts, compared };
    const holdsBase = head === known.memory.ownHeads.at(-1) && baseHead === known.memory.base;
    if (holdsBase || mergeability === "clean" || mergeability === "behind") {
      return { conflicts: false, compared: undefined };
    }

    const [ours, theirs] = [await this.#fetched(branch), await this.#fetched(baseBranch)];
    const source = await sources.open(job.plan);
    await sources.relate(source, ours, theirs);
    return { conflicts: await wouldConflict(source.git, ours, theirs) ?? mergeability === "conflicts", compared };
  }

  /** Tells whether the branch holds merges, and whether one of them is more than git alone would have made. */
  async merges(): Promise<"none" | "clean" | "edited"> {
    const { git, base, range } = await this.#ownCommits();
    const merges = (await git.text(["rev-list", "--merges", range])).split("\n").filter(Boolean);
    for (const commit of merges) if (!await cleanlyMerged(git, commit, base)) return "edited";
    return merges.length ? "clean" : "none";
  }

  /** Lists the `Signed-off-by` lines of the branch's commits. */
  async signoffs(): Promise<string[]> {
    const { git, range } = await this.#ownCommits();
    const lines = await git.text(["log", "--reverse", "--format=%(trailers:key=Signed-off-by,unfold)", range]);
    return [...new Set(lines.split("\n").filter(Boolean))];
  }

  async #ownCommits(): Promise<{ git: Git; base: string; range: string }> {
    const { sources, job, pull } = this;
    const [head, base] = [await this.#fetched(pull.branch), await this.#fetched(pull.baseBranch)];
    const source = await sources.open(job.plan);
    await sources.relate(source, head, base);
    return { git: source.git, base, range: `${base}..${head}` };
  }

  /** Returns the names and addresses with which the head was made. */
  async makersOfHead(): Promise<string> {
    const tip = await this.#fetched(this.pull.branch);
    return await (await this.sources.open(this.job.plan)).git.text(["log", "-1", "--format=%an %ae %cn %ce", tip]);
  }

  #fetched(branch: string): Promise<string> {
    return this.#tips.getOrInsertComputed(branch, async () => {
      const tip = await this.sources.fetchTip(this.job.plan, branch);
      if (!tip) throw new Failure("branch_missing", `${branch} is not on origin.`);
      return tip;
    });
  }
}
