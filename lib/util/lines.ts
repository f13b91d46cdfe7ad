/**
 * Yields each line of a UTF-8 stream, without its separator. Text after the last separator is dropped, since its
 * writer was cut off. Throws if a line grows past `maxChars`, unless `tooLong` is given to replace what was read of it.
 */
export async function* splitLines(
  stream: ReadableStream<Uint8Array>,
  { separator = "\n", maxChars = Infinity, tooLong = "" } = {},
): AsyncGenerator<string, void> {
  let partial = "";
  for await (const text of stream.pipeThrough(new TextDecoderStream() as TransformStream<Uint8Array, string>)) {
    // Only the new text is searched, so that a long line costs no more than its length.
    const lines = text.split(separator);
    lines[0] = partial + lines[0];
    partial = lines.pop()!;
    yield* lines;
    if (partial.length <= maxChars) continue;
    if (!tooLong) throw new RangeError(`A line is longer than ${maxChars} characters.`);
    partial = tooLong;
  }
}
