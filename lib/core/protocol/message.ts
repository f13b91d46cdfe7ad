// The parts of a conversation that appear in events.
import * as z from "zod";

const provider = z.record(z.string(), z.record(z.string(), z.unknown())).optional()
  .describe("Signatures and the like, which go back to the provider unchanged");

const callSchema = z.object({
  type: z.literal("call"),
  id: z.string(),
  name: z.string(),
  arguments: z.string().describe("As the model sent them, so possibly not JSON"),
  provider,
});

export const replyPartSchema = z.union([
  callSchema,
  z.object({
    type: z.enum(["text", "reasoning"]),
    text: z.string(),
    provider,
    field: z.string().optional().describe("The field of a chat message that this reasoning came in, and goes back in"),
    binding: z.string().optional().describe("A digest of this signed reasoning and of the request that produced it"),
  }),
]).meta({ id: "ReplyPart" });

export const finishSchema = z.enum(["stop", "length", "refused"]);

export const attachmentSchema = z.object({
  key: z.string().describe("The path of the file that it came from"),
  text: z.string(),
}).meta({ id: "Attachment" });

export const imageSchema = z.object({ mediaType: z.string(), base64: z.string() });

export type Call = z.infer<typeof callSchema>;
export type ReplyPart = z.infer<typeof replyPartSchema>;
export type Finish = z.infer<typeof finishSchema>;
/** A nested rule, an active skill or a hook's context. It is sent with a message, and outlasts its compaction. */
export type Attachment = z.infer<typeof attachmentSchema>;
export type Image = z.infer<typeof imageSchema>;
