import { patientFetch } from "../system/fetch.ts";
import type { Provider } from "./providers.ts";

const TIMEOUT_MS = 2000;

interface Listing {
  data?: { id?: string; max_model_len?: number; meta?: { n_ctx?: number } }[];
  models?: { name?: string; context_length?: number }[];
}

/** Asks a local server for the window that it runs a model with. llama.cpp and vLLM list it; Ollama does once it is loaded. */
export async function askWindow(provider: Provider, id: string): Promise<number | undefined> {
  const { data } = await ask(provider, "models");
  const listed = data?.find((model) => model.id === id) ?? (data?.length === 1 ? data[0] : undefined);
  const window = listed?.meta?.n_ctx ?? listed?.max_model_len;
  if (window || !data) return window;
  const { models } = await ask(provider, "../api/ps");
  return models?.find((model) => model.name === id || model.name === `${id}:latest`)?.context_length;
}

async function ask({ baseUrl, key, headers }: Provider, path: string): Promise<Listing> {
  try {
    const response = await patientFetch(new URL(path, `${baseUrl!.replace(/\/+$/, "")}/`), {
      headers: { ...key && { authorization: `Bearer ${key}` }, ...headers },
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    const { data, models } = await response.json() as Listing;
    return { data: Array.isArray(data) ? data : undefined, models: Array.isArray(models) ? models : undefined };
  } catch {
    return {};
  }
}
