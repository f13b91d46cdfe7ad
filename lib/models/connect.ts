import type { LanguageModelV4 } from "@ai-sdk/provider";
import type { Env } from "../core/host.ts";
import { type Fetch, withLooseResponses } from "./loose-responses.ts";
import { OPENAI_URL, type Provider } from "./providers.ts";
import type { Quirks } from "./quirks.ts";

/** Creates the SDK's client for a model, which sends through `send`. Only the package that it needs is loaded. */
export async function connect(
  provider: Provider,
  id: string,
  { env, quirks, send }: { env: Env; quirks: Quirks; send: Fetch },
): Promise<LanguageModelV4> {
  const settings = {
    baseURL: provider.baseUrl,
    // Given no key, a package would send its own maker's key from the environment.
    apiKey: provider.key ?? "",
    headers: provider.headers,
    fetch: send as typeof fetch,
  };
  switch (provider.api) {
    case "chat": {
      const { createOpenAICompatible } = await import("@ai-sdk/openai-compatible");
      return createOpenAICompatible({
        ...settings,
        name: "chat",
        baseURL: provider.baseUrl!,
        includeUsage: !quirks.refusesStreamOptions,
        transformRequestBody: ({ max_tokens, ...body }) => (
          { ...body, [quirks.renamesMaxTokens ? "max_completion_tokens" : "max_tokens"]: max_tokens }
        ),
      })(id);
    }
    case "responses": {
      const { createOpenAI } = await import("@ai-sdk/openai");
      const isOpenAi = provider.baseUrl === OPENAI_URL;
      return createOpenAI(isOpenAi ? settings : { ...settings, fetch: withLooseResponses(send) as typeof fetch })
        .responses(id);
    }
    case "messages":
      return (await import("@ai-sdk/anthropic")).createAnthropic(settings)(id);
    case "google":
      return (await import("@ai-sdk/google")).createGoogleGenerativeAI(settings)(id);
    case "azure":
      return (await import("@ai-sdk/azure")).createAzure(settings)(id);
    case "bedrock": {
      const { createAmazonBedrock } = await import("@ai-sdk/amazon-bedrock");
      return createAmazonBedrock({
        ...settings,
        region: env.AWS_REGION || env.AWS_DEFAULT_REGION || "us-east-1",
        accessKeyId: env.AWS_ACCESS_KEY_ID,
        secretAccessKey: env.AWS_SECRET_ACCESS_KEY,
        sessionToken: env.AWS_SESSION_TOKEN,
      })(id);
    }
  }
}
