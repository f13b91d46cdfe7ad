// Reads the rules and variables of a makefile. Conditionals are not evaluated, so all their branches count.

/** The names that Make looks for, in its order. */
export const MAKEFILES = ["GNUmakefile", "makefile", "Makefile"];

export interface Rule {
  prerequisites: string[];
  recipe: string[];
}

export interface Makefile {
  rules: Map<string, Rule>;
  /** Every assignment to each variable. */
  variables: Map<string, string[]>;
  includes: string[];
}

const ASSIGNMENT = /^(?:(?:export|override) +)?([\w.-]+)[ \t]*(?:[:?+!]|::)?=(.*)/;
const RULE = /^([^:=]+)::?(?!=)([^;]*)(?:;(.*))?/;

export function parseMakefile(source: string): Makefile {
  const makefile: Makefile = { rules: new Map(), variables: new Map(), includes: [] };
  let current: Rule[] = [];
  for (const written of source.replaceAll("\\\n", " ").split("\n")) {
    if (written.startsWith("\t")) {
      for (const { recipe } of current) if (/^\s*[^\s#]/.test(written)) recipe.push(written.trim());
      continue;
    }
    const line = written.replace(/#.*/, "").trim();
    const [, variable, value = ""] = ASSIGNMENT.exec(line) ?? [];
    const [, targets, prerequisites = "", command] = RULE.exec(line) ?? [];
    if (variable) entry(makefile.variables, variable, []).push(value.trim());
    else if (/^[-s]?include /.test(line)) makefile.includes.push(...words(line).slice(1));
    else if (targets) {
      current = words(targets).map((target) => entry(makefile.rules, target, { prerequisites: [], recipe: [] }));
      for (const rule of current) {
        rule.prerequisites.push(...words(prerequisites));
        if (command) rule.recipe.push(command.trim());
      }
    }
  }
  return makefile;
}

function entry<Value>(map: Map<string, Value>, key: string, empty: Value): Value {
  const value = map.get(key) ?? empty;
  map.set(key, value);
  return value;
}

function words(text: string): string[] {
  return text.match(/\S+/g) ?? [];
}
