/** Reads repositories, one a line. Blank lines and `#` comments are skipped. The dashboard uses it too. */
export function parseRepoList(text: string): string[] {
  return text.split("\n").map((line) => line.replace(/(^|\s)#.*/, "").trim()).filter(Boolean);
}
