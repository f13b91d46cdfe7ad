// This folder finds helix's home and reads the `config.json` in it. This file is the schema of `config.json`.
import * as z from "zod";
import { hookGroupSchema } from "../core/hooks.ts";
import { SANDBOX_MODES } from "../core/sandbox-modes.ts";
import { costCap, nonBlank, strict } from "../core/schema.ts";
import { CONTEXT_STYLES, EFFORTS, TIERS, variablePattern } from "../core/settings.ts";

// Making schemas is a fifth of a launch. So each part of the file has its own made only if the file has that part.

const httpUrl = z.lazy(() =>
  z.string().trim().pipe(z.url({ protocol: /^https?$/, error: "Expected an http:// or https:// URL" }))
);

const provider = z.lazy(() =>
  strict({
    api: z.enum(["chat", "responses", "messages"]),
    baseUrl: httpUrl,
    apiKeyEnv: z.string().trim().min(1),
    headers: z.record(z.string(), z.string()),
    maxConcurrent: z.int().positive(),
    maxRetries: z.int().nonnegative(),
    maxWaitSeconds: z.number().nonnegative(),
    stallSeconds: z.number().positive().max(86_400),
  }).partial()
);

const model = z.lazy(() => {
  const price = z.number().nonnegative();
  return strict({
    contextWindow: z.int().positive(),
    maxOutputTokens: z.int().positive(),
    price: strict({ input: price, output: price, cachedInput: price.optional(), cacheWrite: price.optional() }),
  }).partial();
});

const forge = z.lazy(() =>
  strict({
    api: z.enum(["github", "gitlab", "gitea"]),
    url: httpUrl.refine(
      (url) => !/^[^/]*\/\/[^/]*@/.test(url),
      "Must not hold credentials. Name the token in tokenEnv",
    ),
    // Messages print this name, so a token that was pasted here must not pass for one.
    tokenEnv: z.string().trim().regex(
      /^(?!gh[a-z]_\w{30}|github_pat_|[\da-f]{40})[A-Za-z_]\w*$/,
      "Expected the name of a variable, such as LAB_TOKEN, and not the token itself",
    ).optional(),
    tokenCommand: z.string().trim().min(1).optional(),
    app: strict({
      id: z.union([z.int().positive(), z.string().trim().min(1)]),
      privateKeyFile: z.string().trim().min(1),
    })
      .optional(),
  })
    .refine(
      ({ tokenEnv, tokenCommand, app }) => [tokenEnv, tokenCommand, app].filter(Boolean).length === 1,
      "Expected one of tokenEnv, tokenCommand and app",
    )
    .refine(({ api, app }) => !app || api === "github", "Only GitHub has an app")
);

export const configSchema = strict({
  model: z.string().trim().min(1),
  effort: z.enum(EFFORTS),
  tier: z.enum(TIERS),
  maxCost: costCap,
  providers: z.record(z.string(), provider),
  models: z.record(z.string(), model),
  forges: z.record(z.string(), forge),
  context: z.lazy(() => strict({ style: z.enum(CONTEXT_STYLES), maxFileBytes: z.int().positive() }).partial()),
  sandbox: z.lazy(() =>
    strict({
      mode: z.enum(SANDBOX_MODES),
      readable: z.array(nonBlank),
      writable: z.array(z.string()),
      env: z.array(variablePattern),
    }).partial()
  ),
  hooks: z.record(z.string(), z.array(hookGroupSchema)),
  permissions: z.lazy(() => strict({ deny: z.array(z.string()) }).partial()),
}).partial();

export type Config = z.infer<typeof configSchema>;
export type ProviderConfig = z.infer<typeof provider>;
export type ModelConfig = z.infer<typeof model>;
export type ForgeConfig = z.infer<typeof forge>;
