// What a server may do to remote repositories, as its flags say.
import * as z from "zod";

export const permissionsSchema = z.object({
  push: z.boolean().describe("--allow-push: fleets may push branches"),
  pr: z.boolean().describe("--allow-pr: fleets may open, sync and close pull requests"),
  merge: z.boolean().describe("--allow-merge: fleets may merge pull requests"),
  repos: z.array(z.string()).describe("--allow-repo: the URLs that fleets may name"),
}).meta({ id: "Permissions" });

/** Each level includes those before it, and has the flag `--allow-LEVEL`. */
export type PermissionLevel = "push" | "pr" | "merge";
export type Permissions = z.infer<typeof permissionsSchema>;
