// Holds a script to a list of allowed commands. A deny rule looks for what it knows to be bad. This does the reverse:
// it takes only the syntax that it knows to be harmless, and refuses all the rest.
import {
  type Command,
  parse,
  type ParsedScript,
  type Redirection,
  type SyntaxNode,
  type Word,
  type WordPart,
} from "unbash";
import { oneLine, splitWords } from "../util/text.ts";
import { commandPattern, fitsPattern } from "./command-pattern.ts";

/** Stands for text that is known only when the command runs. No pattern holds it, so only a `*` fits it. */
const UNKNOWN = "\0";
/** Stands for a space inside a word, so that the one word `"git diff"` does not pass for two. */
const INNER_SPACE = "\x01";

/** Throws unless every command that the script would run fits one of the patterns. */
export function checkAllowed(script: string, patterns: string[]): void {
  // A pattern such as "make && make test" is about the whole line.
  if (patterns.includes(script.trim()) && !script.includes("*")) return;
  new AllowList(patterns).checkScript(parse(script));
}

class AllowList {
  readonly #patterns: string[];

  constructor(private readonly written: string[]) {
    this.#patterns = written.map((pattern) => joinWords(splitWords(commandPattern(pattern))));
  }

  checkScript(script: ParsedScript | undefined): void {
    if (!script || script.errors?.length) this.#refuse("a script that cannot be parsed");
    for (const statement of script.commands) this.#check(statement);
  }

  #check(node: SyntaxNode): void {
    switch (node.type) {
      case "Statement":
        return this.#check(node.command);
      case "AndOr":
      case "Pipeline":
      case "CompoundList":
        for (const command of node.commands) this.#check(command);
        return;
      case "Subshell":
      case "BraceGroup":
        return this.#check(node.body);
      case "Redirected":
        for (const redirect of node.redirects) this.#checkRedirect(redirect);
        return this.#check(node.command);
      case "Command":
        return this.#checkCommand(node);
      default:
        this.#refuse("a loop, a condition, a function or arithmetic");
    }
  }

  #checkCommand({ name, prefix, args, redirects }: Command): void {
    for (const redirect of redirects) this.#checkRedirect(redirect);
    const assignments = prefix.filter((node) => node.type === "Assignment");
    const words = [...assignments, ...name ? [name] : [], ...args];
    const values = words.map((word) => {
      if (word.type === "Word") return this.#valueOf(word);
      if (word.index || word.append || word.value.type !== "Word") this.#refuse(quote(word.text));
      return `${word.name}=${this.#valueOf(word.value)}`;
    });
    // A variable can make any program run another, so a pattern must spell out those before a command.
    const variables = values.slice(0, assignments.length).map((value) => `${joinWords([value])} `).join("");
    const program = values[assignments.length] ?? UNKNOWN;
    const fits = (pattern: string): boolean =>
      pattern.startsWith(variables) && fitsPattern(pattern, joinWords(values)) &&
      // "scripts/*" does not cover "scripts/../../bin/sh".
      (!program.includes("..") || pattern.includes(program));
    if (program.includes(UNKNOWN) || !this.#patterns.some(fits)) {
      this.#refuse(quote(words.map((word) => word.text).join(" ")));
    }
  }

  /** Takes those that open no file: joining or closing streams, `/dev/null`, and text that is given in the script. */
  #checkRedirect(redirect: Redirection): void {
    if (redirect.descriptor?.type === "FileDescriptorVariable") this.#refuse("a redirection that sets a variable");
    if (redirect.type === "HereDoc") {
      // Only the plainest form is sure to end here where it ends for the shell.
      const isPlain = redirect.closing && /^('\w+'|"\w+")$/.test(redirect.delimiter?.text ?? "");
      if (!isPlain) this.#refuse("a here-document that does not begin as <<'EOF' does");
      return;
    }
    const target = redirect.target ? this.#valueOf(redirect.target) : UNKNOWN;
    const joinsStreams = redirect.operator.endsWith("&") && /^(\d|-)$/.test(target);
    if (redirect.type === "HereString" || joinsStreams || target === "/dev/null") return;
    this.#refuse(`the redirection ${quote(`${redirect.operator} ${redirect.target?.text ?? ""}`)}`);
  }

  /** Returns a word as its command gets it, and checks the commands that are substituted into it. */
  #valueOf(word: Word): string {
    return word.parts ? this.#join(word.parts) : word.value;
  }

  #join(parts: readonly WordPart[]): string {
    return parts.map((part) => this.#valueOfPart(part)).join("");
  }

  #valueOfPart(part: WordPart): string {
    switch (part.type) {
      case "Literal":
      case "SingleQuoted":
      case "AnsiCQuoted":
        return part.value;
      case "DoubleQuoted":
        return this.#join(part.parts);
      case "Glob":
      case "BraceExpansion":
        // The shell expands braces first, and reads what results anew: "{$,}{x@P}" would run what $x holds.
        return /[$`]|[<>]\(/.test(part.text) ? this.#refuse(quote(part.text)) : part.text;
      case "SimpleExpansion":
        return UNKNOWN;
      case "ParameterExpansion":
        // Subscripts and several operators run what a variable holds.
        return /^\$\{\w+\}$/.test(part.text) ? UNKNOWN : this.#refuse(quote(part.text));
      case "CommandExpansion":
      case "ProcessSubstitution":
        // Backticks have rules of their own for backslashes, and "${ …; }" runs in the shell itself.
        if (!/^([$<>]\(|`[^\\]*$)/.test(part.text)) this.#refuse(quote(part.text));
        this.checkScript(part.script);
        return UNKNOWN;
      default:
        return this.#refuse(quote(part.text));
    }
  }

  #refuse(what: string): never {
    const allowed = this.written.map((pattern) => `Bash(${pattern})`).join(", ");
    throw new Error(
      `Refused: this agent's tools allow only ${allowed}, and not ${what}. Nothing ran. ` +
        "Do not work around it; if the task needs it, say so.",
    );
  }
}

function joinWords(words: string[]): string {
  return words.map((word) => word.replaceAll(" ", INNER_SPACE)).join(" ");
}

function quote(text: string): string {
  return `\`${oneLine(text, 100)}\``;
}
