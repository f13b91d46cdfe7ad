import { isJsonObject } from "../util/objects.ts";

export const REDACTED = "[hidden by helix]";

/** The values that helix must never store or show. */
export class Secrets {
  /** Longest first, so that a secret which holds another is hidden whole. */
  #values: string[] = [];

  add(value: string | undefined): void {
    const secret = value?.trim() ?? "";
    // Local servers take any key. Hiding one such as "ollama" or "placeholder" would garble ordinary text.
    if (secret.length < 8 || /^([A-Za-z][a-z]{0,14}|[A-Z]{0,15})$/.test(secret) || this.#values.includes(secret)) {
      return;
    }
    this.#values = [...this.#values, secret].sort((a, b) => b.length - a.length);
  }

  redact(text: string): string {
    for (const secret of this.#values) text = text.replaceAll(secret, REDACTED);
    return text;
  }

  /**
   * Redacts every string in a JSON value, and makes it well formed. Fields named in `verbatim` are left as they are,
   * except inside `input` and `output`, whose keys are a model's.
   */
  redactAll<T>(value: T, verbatim?: Set<string>): T {
    if (typeof value === "string") return this.redact(value.toWellFormed()) as T;
    if (Array.isArray(value)) return value.map((item) => this.redactAll(item, verbatim)) as T;
    if (!isJsonObject(value)) return value;
    return Object.fromEntries(
      Object.entries(value).map(([key, field]) => [
        key,
        verbatim?.has(key) ? field : this.redactAll(field, key === "input" || key === "output" ? undefined : verbatim),
      ]),
    ) as T;
  }

  /** Returns the length of the longest end of `text` that could be the start of a secret. */
  partialLength(text: string): number {
    let start = text.length;
    for (const secret of this.#values) {
      const first = secret.charAt(0);
      let at = text.indexOf(first, text.length - secret.length + 1);
      while (at >= 0 && at < start && !secret.startsWith(text.slice(at))) at = text.indexOf(first, at + 1);
      if (at >= 0) start = Math.min(start, at);
    }
    return text.length - start;
  }

  /** Returns the secrets that the text holds. */
  foundIn(text: string): string[] {
    return this.#values.filter((secret) => text.includes(secret));
  }

  occurIn(text: string): boolean {
    return this.foundIn(text).length > 0;
  }
}

/** Redacts text that arrives in pieces, where a secret may be split between two. */
export class StreamRedactor {
  #held = "";

  constructor(private readonly secrets: Secrets) {}

  /** Returns the text that is safe to pass on so far. */
  push(piece: string): string {
    const text = this.secrets.redact(this.#held + piece);
    const safe = text.length - this.secrets.partialLength(text);
    this.#held = text.slice(safe);
    return text.slice(0, safe);
  }

  /** Returns the text that was held back, at the end of the stream. */
  flush(): string {
    const held = this.#held;
    this.#held = "";
    return held;
  }
}

/** Removes the credentials from every URL in the text. */
export function withoutCredentials(text: string): string {
  return text.replace(/\b(https?|rediss?):\/\/[^/\s]*@/gi, "$1://");
}
