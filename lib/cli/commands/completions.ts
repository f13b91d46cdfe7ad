import { UsageError } from "../../core/errors.ts";
import { unknownAmong } from "../../util/suggest.ts";
import type { Invocation } from "../arguments.ts";
import type { Command } from "../command.ts";
import type { Flag } from "../flags.ts";

const SCRIPTS = new Map([["bash", bash], ["zsh", zsh], ["fish", fish]]);

type Commands = Record<string, Command>;

export function completions(commands: Commands, { operands: [shell = ""], terminal }: Invocation): number {
  const script = SCRIPTS.get(shell);
  if (!script) throw new UsageError(unknownAmong("shell", shell, [...SCRIPTS.keys()]));
  terminal.out.line(script(commands));
  return 0;
}

/** Lists the words that may follow each prefix. The empty prefix comes last, since a `case` takes the first match. */
function nextWords(commands: Commands): [prefix: string, words: string[]][] {
  const names = Object.keys(commands).map((name) => name.split(" "));
  const groups = Map.groupBy(names.filter((words) => words.length > 1), ([group]) => group!);
  return [
    ...[...groups].map(([group, members]): [string, string[]] => [group, members.map((words) => words[1]!)]),
    ["completions", [...SCRIPTS.keys()]],
    ["", [...new Set(names.map(([first]) => first!))]],
  ];
}

function flagsOf({ flags }: Command): [string, Flag][] {
  return Object.entries({ ...flags(), help: { help: "Show the help" } });
}

/** Returns the code that bash and zsh share. It sets `offer` from `typed` (the words before this one) and `current`. */
function offerCases(commands: Commands): string {
  const choices = new Map(
    Object.values(commands).flatMap(flagsOf).flatMap(([flag, { choices }]) => choices ? [[flag, choices]] : []),
  );
  const flagCases = Object.entries(commands).map(([name, command]) => {
    const flags = flagsOf(command).map(([flag]) => `--${flag}`);
    return `    -*:"${name} "*) offer="${flags.join(" ")}" ;;`;
  });
  return `  case "$current:$typed" in
${flagCases.join("\n")}
    -*:) offer="--help --version" ;;
${[...choices].map(([flag, values]) => `    *" --${flag} ") offer="${values.join(" ")}" ;;`).join("\n")}
${
    nextWords(commands).map(([prefix, words]) => `    *:"${prefix && `${prefix} `}") offer="${words.join(" ")}" ;;`)
      .join("\n")
  }
  esac`;
}

function bash(commands: Commands): string {
  return `_helix() {
  local current=\${COMP_WORDS[COMP_CWORD]} typed= offer= word
  for word in "\${COMP_WORDS[@]:1:COMP_CWORD-1}"; do typed+="$word "; done
${offerCases(commands)}
  COMPREPLY=($(compgen -W "$offer" -- "$current"))
}
complete -o default -F _helix helix`;
}

function zsh(commands: Commands): string {
  return `#compdef helix
_helix() {
  local current=\${words[CURRENT]} typed= offer= word
  for word in "\${(@)words[2,CURRENT-1]}"; do typed+="$word "; done
${offerCases(commands)}
  if [[ -n $offer ]]; then compadd -- \${=offer}; else _files; fi
}
if [[ $funcstack[1] == _helix ]]; then _helix; else compdef _helix helix; fi`;
}

function fish(commands: Commands): string {
  const quote = (text: string): string => `'${text.replace(/['\\]/g, "\\$&")}'`;
  const words = nextWords(commands).map(([prefix, words]) =>
    `complete -c helix -f -n "__helix_typed '${prefix && `${prefix} `}'" -a '${words.join(" ")}'`
  );
  const flags = Object.entries(commands).flatMap(([name, command]) =>
    flagsOf(command).map(([flag, { help, value, choices }]) => {
      const takes = choices ? ` -x -a '${choices.join(" ")}'` : value ? " -r" : "";
      return `complete -c helix -n "__helix_typed '${name} *'" -l ${flag} -d ${quote(help)}${takes}`;
    })
  );
  const typed = `function __helix_typed
  set -l words (commandline -opc)
  string match -q -- "helix $argv[1]" (string join ' ' -- helix $words[2..-1] '')
end`;
  return [typed, ...words, ...flags].join("\n");
}
