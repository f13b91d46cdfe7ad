import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";

/** UTF-8, or what a byte-order mark says: the web's own rule. Undecodable bytes become U+FFFD. */
export function decodeText(bytes: Uint8Array): string {
  return legacyHookDecode(bytes as Uint8Array<ArrayBuffer>, "utf-8");
}

/** Text that a person wrote, with `\n` for line endings. */
export function decodeDocument(bytes: Uint8Array): string {
  return decodeText(bytes).replace(/\r\n?/g, "\n");
}

/** JSON with comments and trailing commas allowed. A blank file is an empty object. */
export function parseJsonc(text: string): unknown {
  return text.trim() ? Bun.JSONC.parse(text) : {};
}
