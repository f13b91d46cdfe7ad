/** Reads a list with one repository on each line, skipping blank lines and `#` comments. */
export function parseRepoList(text: string): string[] {
  return text.split("\n").map((line) => line.replace(/(^|\s)#.*/, "").trim()).filter(Boolean);
}
