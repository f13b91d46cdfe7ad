// What helix remembers of a pull request, kept as a hidden comment at the start of its body, and of its own answers.
// The forge so holds all that a fresh machine needs. Everything here is pure.
import * as z from "zod";
import { attempt } from "../../util/errors.ts";
import type { Round } from "../job/job.ts";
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

/** Takes note of the branch's newest commit. A person's push gives helix a fresh count of rounds. */
export function afterPush(memory: PullMemory, head: string): PullMemory {
  if (memory.ownHeads.includes(head) || memory.otherHead === head) return memory;
  return { ...memory, otherHead: head, modelRounds: 0, failure: undefined, needs: undefined };
}

/** Enters a round that has ended, well or not. `approvals` are those that exist before its commit is pushed. */
export function afterRound(before: PullMemory, round: Round, approvals: string[], needs?: string): PullMemory {
  const { start, result, request: { cause, requests, failure, withoutModel } } = round;
  const memory = start ? afterPush(before, start.commit) : before;
  const calledModel = result ? result.by !== undefined : !withoutModel;
  const wasAsked = cause === "revise" || Boolean(requests?.length);
  const counted = { ...memory, modelRounds: (wasAsked ? 0 : memory.modelRounds) + Number(calledModel), needs };
  if (!start || !result?.commit) return { ...counted, failure: failure ?? memory.failure };
  const outdated = calledModel ? [...approvals, ...memory.ownHeads, start.commit] : memory.outdated;
  return {
    ...counted,
    base: start.merge ?? memory.base,
    by: calledModel && memory.by === "script" ? "both" : memory.by,
    commits: memory.commits + 1,
    ownHeads: [...memory.ownHeads, result.commit].slice(-KEPT),
    actedOn: requests,
    outdated: [...new Set(outdated)],
  };
}
