// This folder finds helix's home and reads the `config.json` in it. This file is the schema of `config.json`.
import * as z from "zod";
import { hookGroupSchema } from "../core/hooks.ts";
import { SANDBOX_MODES } from "../core/sandbox-modes.ts";
import { costCap, nonBlank, strict, validated } from "../core/schema.ts";
import { CONTEXT_STYLES, EFFORTS, TIERS, variablePattern } from "../core/settings.ts";
import { once } from "../util/once.ts";

const httpUrl = once(() =>
  z.string().trim().pipe(z.url({ protocol: /^https?$/, error: "Expected an http:// or https:// URL" }))
);

const provider = once(() =>
  strict({
    api: z.enum(["chat", "responses", "messages"]),
    baseUrl: httpUrl(),
    apiKeyEnv: z.string().trim().min(1),
    headers: z.record(z.string(), z.string()),
    maxConcurrent: z.int().positive(),
    maxRetries: z.int().nonnegative(),
    maxWaitSeconds: z.number().nonnegative(),
    stallSeconds: z.number().positive().max(86_400),
  }).partial()
);

const model = once(() => {
  const price = z.number().nonnegative();
  return strict({
    contextWindow: z.int().positive(),
    maxOutputTokens: z.int().positive(),
    price: strict({ input: price, output: price, cachedInput: price.optional(), cacheWrite: price.optional() }),
  }).partial();
});

const forge = once(() =>
  strict({
    api: z.enum(["github", "gitlab", "gitea"]),
    url: httpUrl().refine(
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

const KEYS = {
  model: () => z.string().trim().min(1),
  effort: () => z.enum(EFFORTS),
  tier: () => z.enum(TIERS),
  maxCost: costCap,
  providers: () => z.record(z.string(), provider()),
  models: () => z.record(z.string(), model()),
  forges: () => z.record(z.string(), forge()),
  context: () => strict({ style: z.enum(CONTEXT_STYLES), maxFileBytes: z.int().positive() }).partial(),
  sandbox: () =>
    strict({
      mode: z.enum(SANDBOX_MODES),
      readable: z.array(nonBlank()),
      writable: z.array(z.string()),
      env: z.array(variablePattern()),
    }).partial(),
  hooks: () => z.record(z.string(), z.array(hookGroupSchema())),
  permissions: () => strict({ deny: z.array(z.string()) }).partial(),
};

export type Config = { [Key in keyof typeof KEYS]?: z.output<ReturnType<typeof KEYS[Key]>> };
export type ProviderConfig = z.output<ReturnType<typeof provider>>;
export type ModelConfig = z.output<ReturnType<typeof model>>;
export type ForgeConfig = z.output<ReturnType<typeof forge>>;

/** Checks the parsed file. Making schemas delays the first request, so only the keys that it has get one. */
export function checkConfig(value: unknown, path: string): Config {
  const present = Object.entries(KEYS).filter(([key]) => key in Object(value));
  const shape = Object.fromEntries(present.map(([key, schema]) => [key, schema()]));
  return validated(strict(shape, Object.keys(KEYS)), value, path);
}
