import { oneLine } from "./text.ts";

/** Returns a message which says that a name is unknown, and suggests the nearest known one. */
export function unknownName(kind: string, name: string, known: string[]): string {
  const typed = oneLine(name, 100);
  const scored = known.map((candidate) => ({ candidate, distance: editDistance(typed, candidate) }));
  const [nearest] = scored.sort((a, b) => a.distance - b.distance);
  return `Unknown ${kind} "${typed}". ${nearest ? `Did you mean "${nearest.candidate}"?` : "There are none."}`;
}

/** Returns the message of `unknownName`, followed by every known name. */
export function unknownAmong(kind: string, name: string, known: string[]): string {
  return unknownName(kind, name, known) + (known.length > 1 ? ` Available: ${known.join(", ")}.` : "");
}

function editDistance(a: string, b: string): number {
  let row = Array.from({ length: b.length + 1 }, (_, i) => i);
  for (let i = 0; i < a.length; i++) {
    const next = [i + 1];
    for (let j = 0; j < b.length; j++) {
      next.push(Math.min(next[j]! + 1, row[j + 1]! + 1, row[j]! + (a[i] === b[j] ? 0 : 1)));
    }
    row = next;
  }
  return row[b.length]!;
}
