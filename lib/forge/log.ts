// Cuts a check's log down to what tells why it failed, without holding the whole of it.
const MAX_CHARS = 8000;
/** The cause usually comes before the line that marks the failure. */
const BEFORE_ERROR_CHARS = 5000;
const AFTER_ERROR_CHARS = 1000;
const GAP = "\n…\n";
/** How GitHub and Gitea Actions mark an error, and how GitLab's runner starts on what follows a job's own script. */
const ERROR_MARK = /##\[error\]|::error\b|Failure - Main |section_end:\d+:step_script/;

/** Returns the part around the first error, and the end. A log with no such mark gives only its end. */
export async function excerptOf(pieces: AsyncIterable<string> | Iterable<string>): Promise<string> {
  let error = "";
  let rest = "";
  let isCut = false;
  for await (const piece of pieces) {
    rest += piece;
    const at = error ? -1 : rest.search(ERROR_MARK);
    if (at >= 0) {
      // The lines after the mark may be in the next piece.
      if (rest.length <= Math.max(at + AFTER_ERROR_CHARS, MAX_CHARS)) continue;
      const start = Math.max(0, at - BEFORE_ERROR_CHARS);
      error = rest.slice(start, at + AFTER_ERROR_CHARS);
      if (start || isCut) error = fromLineStart(error);
      rest = rest.slice(at + AFTER_ERROR_CHARS);
      isCut = false;
    }
    const room = MAX_CHARS - error.length - GAP.length;
    isCut ||= rest.length > room;
    rest = rest.slice(-room);
  }
  const end = isCut || rest.length > MAX_CHARS ? (error && GAP) + fromLineStart(rest.slice(-MAX_CHARS)) : rest;
  return Bun.stripANSI(error + end).toWellFormed();
}

function fromLineStart(text: string): string {
  return text.slice(text.trimEnd().indexOf("\n") + 1);
}
