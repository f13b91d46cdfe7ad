import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";

/** Decodes bytes as UTF-8, unless a byte-order mark names another encoding. Invalid bytes become U+FFFD. */
export function decodeText(bytes: Uint8Array): string {
  return legacyHookDecode(bytes as Uint8Array<ArrayBuffer>, "utf-8");
}

/** Decodes a file that a person wrote, and turns every line ending into `\n`. */
export function decodeDocument(bytes: Uint8Array): string {
  return decodeText(bytes).replace(/\r\n?/g, "\n");
}

/** Parses JSON that may have comments and trailing commas. A blank file is an empty object. */
export function parseJsonc(text: string): unknown {
  return text.trim() ? Bun.JSONC.parse(text) : {};
}
