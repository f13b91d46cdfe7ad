// A patch as a client gets it, and what undoing a run's came to.
import * as z from "zod";

const counts = z.object({ added: z.int(), removed: z.int() });

export const shownPatchSchema = z.object({
  diff: z.string(),
  totals: counts.extend({ files: z.int() }).describe("Of the whole change, with what is omitted"),
  omitted: z.array(counts.extend({ path: z.string() })).describe("The largest files of a diff that is too long"),
});

export const runDiffSchema = shownPatchSchema.extend({ undone: z.boolean().describe("It has all been undone") });

export const undoneSchema = z.object({
  restored: z.int(),
  removed: z.int(),
  git: z.array(z.string()).describe("What was put back in git"),
  left: z.array(z.string()).describe("The branches and tags that the run made, which stay"),
  notKept: z.array(z.string()).describe("The ignored folders that have gone, of which there was no copy"),
  failed: z.array(z.object({ path: z.string(), message: z.string() })).describe("Another undo tries these again"),
  keptIn: z.string().optional().describe("The folder that has whatever was overwritten or removed"),
});

export type RunDiff = z.infer<typeof runDiffSchema>;
export type Undone = z.infer<typeof undoneSchema>;
export type ShownPatch = z.infer<typeof shownPatchSchema>;
