import type { Image } from "./protocol/message.ts";

/** Five megabytes once in base64, which is the least that a provider allows. */
export const MAX_IMAGE_BYTES = 3_750_000;

const SIGNATURES = { png: /^\x89PNG\r\n/, jpeg: /^\xff\xd8\xff/, gif: /^GIF8[79]a/, webp: /^RIFF.{4}WEBP/s };

/** The bytes decide: an image that is not what it claims makes a provider refuse every later request. */
export function asImage(bytes: Buffer): Image | undefined {
  const start = bytes.toString("latin1", 0, 12);
  const [format] = Object.entries(SIGNATURES).find(([, signature]) => signature.test(start)) ?? [];
  return format ? { mediaType: `image/${format}`, base64: bytes.toString("base64") } : undefined;
}
