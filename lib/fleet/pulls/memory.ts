// What helix remembers of a pull request, kept as a hidden comment at the start of its body, and of its own answers.
// The forge so holds all that a fresh machine needs. It may hold a merge back, and never makes an approval count.
// Everything here is pure.
import * as z from "zod";
import { attempt } from "../../util/errors.ts";
import { NOTHING_RAN } from "../job/evidence.ts";
import type { CommittedRound, Round } from "../job/job.ts";
import type { Note } from "../job/pull-needs.ts";
import type { Evidence } from "../protocol/evidence.ts";
import { type PullMemory, pullMemorySchema } from "../protocol/job.ts";

/** A model's words cannot hold one, since `fenced` breaks it. */
const MARKER = /<!-- helix:([\w+/=]+) -->(\r?\n)*/;
const KEPT = 20;

const answerSchema = z.object({ answers: z.array(z.string()) });

function marker(value: unknown): string {
  return `<!-- helix:${Buffer.from(JSON.stringify(value)).toString("base64")} -->\n\n`;
}

function markedValue(text: string): unknown {
  return attempt(() => JSON.parse(Buffer.from(MARKER.exec(text)![1]!, "base64").toString()));
}

export function withMemory(body: string, memory: PullMemory): string {
  return marker(memory) + body.replace(MARKER, "");
}

export function memoryIn(body: string): PullMemory | undefined {
  return pullMemorySchema.safeParse(markedValue(body)).data;
}

export function withAnswered(comment: string, requests: string[]): string {
  return marker({ answers: requests }) + comment;
}

/** Returns the requests that one of helix's comments answers. */
export function answeredIn(comment: string): string[] {
  return answerSchema.safeParse(markedValue(comment)).data?.answers ?? [];
}

/** Tells whether someone else has pushed a commit that the memory does not know of. */
export function isNewHead({ ownHeads, otherHead }: PullMemory, head: string): boolean {
  return !ownHeads.includes(head) && otherHead !== head;
}

/** Takes note of the branch's newest commit. Only a person's push gives helix a fresh count of rounds. */
export function afterPush(memory: PullMemory, head: string, isByPerson = false): PullMemory {
  if (!isNewHead(memory, head)) return memory;
  const pushed = { ...memory, otherHead: head };
  return isByPerson
    ? { ...pushed, modelRounds: 0, overtaken: undefined, needs: undefined, needsFor: undefined }
    : pushed;
}

/** Counts a round that has ended, well or not, and has pushed nothing. `need` says why a person must now act. */
export function afterRound(before: PullMemory, { start, result, request }: Round, need?: Note): PullMemory {
  const { cause, requests, failure, withoutModel } = request;
  const memory = start ? afterPush(before, start.commit) : before;
  const calledModel = result ? result.by !== undefined : !withoutModel;
  const wasAsked = cause !== "sync" || Boolean(requests?.length);
  return {
    ...memory,
    modelRounds: (wasAsked ? 0 : memory.modelRounds) + Number(calledModel),
    failure: failure ?? memory.failure,
    needs: need?.why,
    needsFor: need?.cause,
    failedWith: undefined,
    overtaken: undefined,
  };
}

/** Counts a round during which the branch moved to `tip`. That may be the agent's doing, so it gives no fresh count. */
export function afterOvertaken(memory: PullMemory, round: Round, tip: string): PullMemory {
  return {
    ...afterPush(afterRound(memory, round), tip),
    failure: memory.failure,
    overtaken: (memory.overtaken ?? 0) + 1,
  };
}

/** Enters a round's commit, which is about to be pushed. */
export function afterCommit(memory: PullMemory, { start, result, request }: CommittedRound): PullMemory {
  const { commit, by, findings } = result;
  const checked = commit ?? (findings && start.commit);
  const evidence = checked ? briefly({ ...findings ?? NOTHING_RAN, commit: checked }) : memory.evidence;
  if (!commit) return { ...memory, evidence };
  const madeBy = by && memory.by === "script" ? "both" : memory.by;
  return {
    ...memory,
    evidence,
    start: memory.start ?? memory.base,
    base: start.merge ?? memory.base,
    by: request.cause === "redo" ? by ?? memory.by : madeBy,
    commits: memory.commits + 1,
    ownHeads: [...memory.ownHeads, commit].slice(-KEPT),
    actedOn: request.requests,
  };
}

/** A body has little room, and a flag can name thousands of files. */
export function briefly(evidence: Evidence): Evidence {
  return { ...evidence, flags: evidence.flags.map((flag) => ({ ...flag, paths: flag.paths.slice(0, KEPT) })) };
}
