// Reads the files of a change as text.
import type { ChangedFile, Content } from "../core/change.ts";
import { decodeDocument } from "../util/decode.ts";

/** No test or build file that a person wrote is larger. */
const MAX_BYTES = 8 * 1024 * 1024;

/** A changed file. A side is unset if the file is not there. */
export interface Edit {
  path: string;
  before?: string;
  after?: string;
}

export async function readEdit({ path, before, after }: ChangedFile): Promise<Edit> {
  return { path, before: before && await textOf(before), after: after && await textOf(after) };
}

/** Reads the files whose paths fit. They are read in turn, which is the quickest order for a commit's files. */
export async function readEdits(files: ChangedFile[], fits: (path: string) => boolean): Promise<Edit[]> {
  const edits: Edit[] = [];
  for (const file of files) if (fits(file.path)) edits.push(await readEdit(file));
  return edits;
}

/** A file past the limit reads as its checksum. So an edit of it shows, and tests that grow past it count as gone. */
async function textOf(content: Content): Promise<string> {
  const pieces: Uint8Array[] = [];
  let size = 0;
  let checksum = 0;
  await content((piece) => {
    size += piece.length;
    checksum = Bun.hash.crc32(piece, checksum);
    if (size <= MAX_BYTES) pieces.push(piece);
  });
  return size > MAX_BYTES ? String(checksum) : decodeDocument(Buffer.concat(pieces));
}
