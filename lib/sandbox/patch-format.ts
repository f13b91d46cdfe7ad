// Reads the patches that `apply_patch` takes, in the format that OpenAI's models are trained to write.

/** The word after `helix` that makes it `apply_patch`. It is not a command for people, so the help leaves it out. */
export const APPLY_PATCH_COMMAND = "apply-patch";
export const BEGIN_PATCH = "*** Begin Patch";

const FILE_HEADER = /^\*\*\* (Add|Update|Delete) File: +(.+)$/;
const MOVE_HEADER = /^\*\*\* Move to: +(.+)$/;

export interface PatchLine {
  sign: " " | "+" | "-";
  text: string;
}

/** One run of changes in a file. */
export interface Hunk {
  /** The text of each `@@` line before it. Those lines are found in turn, and the hunk comes after the last. */
  anchors: string[];
  lines: PatchLine[];
  atEnd: boolean;
}

export interface FilePatch {
  action: "Add" | "Update" | "Delete";
  path: string;
  moveTo?: string;
  hunks: Hunk[];
}

/** Throws, naming the line, if the text is not a whole patch. */
export function parsePatch(text: string): FilePatch[] {
  const lines = text.trim().split(/\r?\n/);
  if (lines[0]!.trim() !== BEGIN_PATCH) throw new Error(`The first line must be "${BEGIN_PATCH}".`);
  if (lines.at(-1)!.trim() !== "*** End Patch") throw new Error('The last line must be "*** End Patch".');
  const files: FilePatch[] = [];
  for (const [at, line] of lines.slice(1, -1).entries()) {
    const [, action, path] = FILE_HEADER.exec(line.trimEnd()) ?? [];
    if (path) files.push({ action: action as FilePatch["action"], path, hunks: [] });
    else if (!addLine(files.at(-1), line)) {
      throw new Error(
        `Line ${at + 2} does not fit the format: ${
          JSON.stringify(line.slice(0, 200))
        }. A file starts with "*** Add File: ", ` +
          '"*** Update File: " or "*** Delete File: ", and its lines with "+", "-" or a space.',
      );
    }
  }
  const empty = files.find(({ action, moveTo, hunks }) =>
    action === "Update" && (hunks.length ? hunks.some((hunk) => !hunk.lines.length) : !moveTo)
  );
  if (empty) throw new Error(`The update of ${empty.path} has a part with no lines.`);
  if (!files.length) throw new Error("The patch names no file.");
  return files;
}

/** Returns the files that the patches in a command name, however that command quotes them. */
export function patchedPaths(command: string): string[] {
  return [...command.matchAll(/\*\*\* (?:(?:Add|Update|Delete) File|Move to): +(.+?)(?=\\n|$)/gm)]
    .map(([, path]) => path!.trim());
}

/** Adds a line to a file's patch. Returns false if it has no place there. */
function addLine(file: FilePatch | undefined, line: string): boolean {
  const hunk = file?.hunks.at(-1);
  if (!file || file.action === "Delete" || hunk?.atEnd) return !line.trim();
  if (!line && !hunk?.lines.length) return true;
  const startHunk = (): Hunk => file.hunks[file.hunks.push({ anchors: [], lines: [], atEnd: false }) - 1]!;
  const moveTo = MOVE_HEADER.exec(line.trimEnd())?.[1];
  const isUpdate = file.action === "Update";
  if (isUpdate && moveTo && !hunk) {
    file.moveTo = moveTo;
  } else if (isUpdate && line.startsWith("@@")) {
    // Line numbers, as a unified diff has them, are not needed to find the place.
    const anchor = line.replace(/^@@( -[\d,]+ \+[\d,]+ @@.*)?/, "").trim();
    (hunk?.lines.length === 0 ? hunk : startHunk()).anchors.push(...anchor ? [anchor] : []);
  } else if (hunk && line.trim() === "*** End of File") {
    hunk.atEnd = true;
  } else if (!line || (isUpdate ? /^[-+ ]/ : /^\+/).test(line)) {
    // Models often drop the sign of a blank line.
    (hunk ?? startHunk()).lines.push({ sign: (line[0] ?? " ") as PatchLine["sign"], text: line.slice(1) });
  } else {
    return false;
  }
  return true;
}
