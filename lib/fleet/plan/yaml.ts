// Parses a fleet file's YAML, and refuses the forms in which YAML would silently drop a part of a command or a task.
import { isScalar, parseDocument, type Scalar, visit, type YAMLError } from "yaml";

/** Enough for each of the most jobs that a fleet can have to use an anchor, and too few to fill the memory. */
const MAX_ALIASES = 100_000;
const ADVICE = 'Indent with plain spaces, and put quotes around values that hold ": " or start with *, ! or [';

/** `textKeys` are the keys whose values are prose or commands. */
export function parseYaml(text: string, textKeys: string[]): unknown {
  const document = parseDocument(text, { merge: true, logLevel: "silent", prettyErrors: false });
  const lineAt = (offset: number): string => `line ${text.slice(0, offset).split("\n").length}`;
  visit(document, {
    Pair(_, { key, value }) {
      if (!isScalar(key) || !isScalar(value) || !textKeys.includes(String(key.value))) return;
      const dropped = droppedFrom(value, text);
      if (dropped) throw new Error(`${lineAt(key.range![0])}: ${key}: Put quotes around it, or YAML drops ${dropped}`);
    },
    Alias(_, alias) {
      if (!text.includes(`&${alias.source}`)) throw new Error(`${lineAt(alias.range![0])}: ${ADVICE}`);
    },
  });
  const [error] = document.errors;
  if (error) throw new Error(`${lineAt(error.pos[0])}: ${explain(error, text)}`);
  return document.toJS({ maxAliasCount: MAX_ALIASES });
}

/** YAML takes the `!` that negates a command for a tag, and all of "Fix #12" after the first word for a comment. */
function droppedFrom({ tag, type, range, source }: Scalar, text: string): string | undefined {
  if (tag?.startsWith("!")) return "the !";
  return type === "PLAIN" && source && /^ +#\d/.test(text.slice(range![1], range![2])) ? "all from the #" : undefined;
}

function explain({ code, message, pos }: YAMLError, text: string): string {
  if (code === "DUPLICATE_KEY") return `the key "${/[\w-]+/.exec(text.slice(pos[0]))?.[0]}" is there twice`;
  return code === "MULTIPLE_DOCS" ? "a second document begins here" : `${message}. ${ADVICE}`;
}
