// `read_file` hides a file's encoding, byte-order mark and CRLF line endings, so the writing tools must keep them.
import { isUtf8 } from "node:buffer";
import { decodeText } from "../lib/util/decode.ts";

export interface TextFormat {
  /** `other` stands for Latin-1 and the like, which cannot be told apart. */
  encoding: "utf-8" | "utf-16le" | "utf-16be" | "other";
  hasBom: boolean;
  /** Whether most lines end in CRLF. */
  crlf: boolean;
}

const BOM = "\ufeff";
const BOMS = { "utf-8": "efbbbf", "utf-16le": "fffe", "utf-16be": "feff" } as const;

export function isBinary(text: string): boolean {
  return text.slice(0, 8000).includes("\0");
}

/** Returns the format of a text file, or undefined for a binary one. */
export function formatOf(bytes: Buffer): TextFormat | undefined {
  const sample = decodeText(bytes.subarray(0, 1024 * 1024));
  if (isBinary(sample)) return undefined;
  const start = bytes.toString("hex", 0, 3);
  const marked = (Object.keys(BOMS) as (keyof typeof BOMS)[]).find((encoding) => start.startsWith(BOMS[encoding]));
  const count = (ending: string): number => sample.split(ending).length - 1;
  return {
    encoding: marked ?? (isUtf8(bytes) ? "utf-8" : "other"),
    hasBom: marked !== undefined,
    crlf: count("\r\n") * 2 > count("\n"),
  };
}

/** Encodes text with the format's encoding and byte-order mark. An encoding that is not known becomes UTF-8. */
export function encodeText(text: string, { encoding, hasBom }: TextFormat): Buffer {
  const marked = hasBom && !text.startsWith(BOM) ? BOM + text : text;
  if (!encoding.startsWith("utf-16")) return Buffer.from(marked);
  const bytes = Buffer.from(marked, "utf16le");
  return encoding === "utf-16be" ? bytes.swap16() : bytes;
}

export function withCrlf(text: string): string {
  return text.replace(/\r?\n/g, "\r\n");
}
