// The change that an answer is judged by. A run's comes from its snapshot, and a job's from its base commit.

const MAX_LISTED = 20;

/** Reads a file's bytes, or a link's target, and passes them on in pieces, so that its size need cost no memory. */
export type Content = (take: (piece: Uint8Array) => void) => Promise<void>;

export interface ChangedFile {
  /** Relative to the change's root, or absolute if it lies outside. A renamed file is one removed and one added. */
  path: string;
  /** Unset if there was no such file. */
  before?: Content;
  /** Unset if the file was removed. */
  after?: Content;
}

export interface Change {
  root: string;
  files: ChangedFile[];
  /** Returns what leaves with a file besides its bytes: the object that it points to in Git LFS. */
  pointedToBy?(after: Content): Content;
  /** Tells whether any file of the base commit holds this text. Only a change that has a base commit can tell. */
  baseHolds?(text: string): Promise<boolean>;
}

export async function bytesOf(content: Content | undefined): Promise<Buffer> {
  const pieces: Uint8Array[] = [];
  await content?.((piece) => pieces.push(piece));
  return Buffer.concat(pieces);
}

/** Lists the first few paths on one line. A file's name can hold anything, so an odd one is quoted. */
export function namePaths(paths: string[], most = MAX_LISTED): string {
  const named = paths.slice(0, most).map((path) => /[\p{C}\s",<>]/u.test(path) ? JSON.stringify(path) : path);
  return named.join(", ") + (paths.length > most ? ` and ${paths.length - most} more` : "");
}
