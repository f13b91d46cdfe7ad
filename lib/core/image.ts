import type { Image } from "./protocol/message.ts";

/** This is five megabytes in base64, which is the least that a provider allows. */
const MAX_BYTES = 3_750_000;
/** Anthropic refuses a longer side once a request holds many images. Providers scale to about this size anyway. */
const MAX_SIDE = 2000;

const SIGNATURES = { png: /^\x89PNG\r\n/, jpeg: /^\xff\xd8\xff/, gif: /^GIF8[79]a/, webp: /^RIFF.{4}WEBP/s };

/**
 * Returns the image in a size that every provider takes, or undefined if the bytes are no image. Throws if it is too
 * large and cannot be scaled. The bytes decide the type, since a wrong one makes a provider refuse every later request.
 */
export async function asImage(bytes: Buffer): Promise<Image | undefined> {
  const start = bytes.toString("latin1", 0, 12);
  const [format] = Object.entries(SIGNATURES).find(([, signature]) => signature.test(start)) ?? [];
  if (!format) return undefined;
  // If Bun cannot read the header, the provider is left to judge the image.
  const { width = 0, height = 0 } = await new Bun.Image(bytes).metadata().catch(() => undefined) ?? {};
  if (bytes.length <= MAX_BYTES && Math.max(width, height) <= MAX_SIDE) return encoded(format, bytes);

  const scaled = (): Bun.Image =>
    new Bun.Image(bytes).resize(MAX_SIDE, MAX_SIDE, { fit: "inside", withoutEnlargement: true });
  // PNG keeps the text of a screenshot sharp, but a photograph fits only as JPEG.
  const png = format === "jpeg" ? undefined : await scaled().png().buffer();
  if (png && png.length <= MAX_BYTES) return encoded("png", png);
  return encoded("jpeg", await scaled().jpeg({ quality: 75 }).buffer());
}

function encoded(format: string, bytes: Buffer): Image {
  return { mediaType: `image/${format}`, base64: bytes.toString("base64") };
}
