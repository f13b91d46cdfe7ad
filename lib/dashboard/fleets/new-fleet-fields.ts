// The form for a new fleet. It comes from the tables of keys and settings, so it has every key that a client may set.
import { EFFORTS, type FlagType, SETTING_ROWS } from "../../core/settings.ts";
import { parseRepoList, whyNoRepoList } from "../../fleet/plan/repo-list.ts";
import { FLEET_KEYS, type Key, type KeyType, MERGE_KEYS, PULL_KEYS } from "../../core/fleet-keys.ts";
import type { ServerInfo } from "../../service/server-info.ts";
import { attempt } from "../../util/errors.ts";
import type { Field, Values } from "../ui/field.ts";
import { ACCEPT_FIELD, budgetField, permitted, SETUP_FIELD, TEST_FIELD, VERIFY_FIELD } from "../ui/limit-fields.ts";

/** These run unconfined, so a server refuses them. */
const UNCONFINED = ["publish", "notify", "merge.health"];
const [CHECKS, WORK, DELIVERY, MERGING, AGENTS, BOUNDARY] = [
  "Checks and the judge",
  "Scripts, pace and commits",
  "Pull requests",
  "Merging",
  "Model and limits",
  "Sandbox",
] as const;

const KINDS: Partial<Record<KeyType | FlagType, Field["kind"]>> = {
  command: "command",
  count: "count",
  countFromZero: "whole",
  switch: "checkbox",
  jsonFile: "json",
  words: "list",
  texts: "list",
  checkedTexts: "list",
  paths: "list",
  toolNames: "list",
};

export const REPOS_FIELD: Field = {
  name: "repos",
  label: "Repositories",
  kind: "multiline",
  hint: "Folders, globs, URLs or registered names, one on each line. To give one its own keys, write a JSON list.",
  check: (text) => entriesIn(String(text)) ? undefined : whyNoRepoList(String(text)),
};

export function readRepos(text: unknown): unknown[] {
  return entriesIn(String(text)) ?? parseRepoList(String(text));
}

function entriesIn(text: string): unknown[] | undefined {
  return text.startsWith("[") ? attempt(() => JSON.parse(text)) : undefined;
}

export function newFleetFields(server: ServerInfo | undefined): Field[] {
  const written = writtenFields(server);
  const derived = [
    ...fieldsOf(FLEET_KEYS, WORK),
    ...fieldsOf(PULL_KEYS, DELIVERY, "pr.").map((field) => ({ ...field, needs: "pr" })),
    ...fieldsOf(MERGE_KEYS, MERGING, "merge."),
    ...settingFields(),
  ];
  // A row is passed over if a field is written for it, or another table has it too.
  const byName = Map.groupBy([...written, ...derived], ({ name }) => name);
  const fields = [...byName].flatMap(([name, [first]]) => first && !UNCONFINED.includes(name) ? first : []);
  const order: unknown[] = [undefined, CHECKS, WORK, DELIVERY, MERGING, AGENTS, BOUNDARY];
  return fields.sort((a, b) => order.indexOf(a.section) - order.indexOf(b.section));
}

/** The fields that need more than their rows say, or have none. */
function writtenFields(server: ServerInfo | undefined): Field[] {
  const within = (section: string, ...fields: Field[]): Field[] => fields.map((field) => ({ ...field, section }));
  const forSetup = (key: string, label: string, kind: Field["kind"]): Field => (
    { name: `setup.${key}`, label: `${label} for setup alone`, kind, needs: "setup" }
  );
  return [
    { name: "task", label: "Task", kind: "multiline", required: "Say what each agent is to do.", or: "script" },
    { ...REPOS_FIELD, required: "Name at least one repository." },
    { name: "id", label: "Name", placeholder: "Made from the time" },
    SETUP_FIELD,
    TEST_FIELD,
    VERIFY_FIELD,
    budgetField(server),
    ...within(
      CHECKS,
      ACCEPT_FIELD,
      { name: "judge", label: "Have a second agent review each change", kind: "checkbox" },
      { name: "judge.model", label: "Judge's model", placeholder: "The author's", needs: "judge" },
      { name: "judge.criteria", label: "Judge's criteria", kind: "multiline", needs: "judge" },
    ),
    ...within(
      WORK,
      { name: "limit", label: "Jobs to take up now", kind: "count", placeholder: "All" },
      { name: "message", label: "Commit message", kind: "multiline", placeholder: "The task" },
      { name: "files", label: "Files", kind: "list", hint: "Commands find them in $HELIX_FILES. One on each line." },
    ),
    ...within(
      DELIVERY,
      permitted(server, "push", { name: "push", label: "Push each commit" }),
      permitted(server, "pr", { name: "pr", label: "Open pull requests" }),
      { name: "pr.body", label: "Body", kind: "multiline", hint: `${PULL_KEYS.body.help}.`, needs: "pr" },
    ),
    ...within(AGENTS, {
      name: "effort",
      label: "Reasoning effort",
      options: { "": "The model's own", ...Object.fromEntries(EFFORTS.map((effort) => [effort, effort])) },
    }),
    ...within(
      BOUNDARY,
      { name: "sandbox", label: "Strict: also close the network", kind: "checkbox", checkedValue: "strict" },
      forSetup("env", "Variables", "list"),
      forSetup("readDirs", "Readable folders", "list"),
      forSetup("allowNet", "Hosts", "list"),
      forSetup("gitCredentials", "Git credentials", "checkbox"),
    ),
  ];
}

function fieldsOf(table: Record<string, Key>, section: string, prefix = ""): Field[] {
  return Object.entries(table).map(([key, row]) => fieldOf(key, row.type, row, section, prefix));
}

function settingFields(): Field[] {
  const sections: Record<string, string> = { checks: CHECKS, boundary: BOUNDARY };
  return SETTING_ROWS.filter(([, { setBy }]) => setBy === "request").map(([key, { request, group, flag }]) =>
    fieldOf(request?.key ?? key, flag.type ?? "switch", flag, sections[group] ?? AGENTS)
  );
}

function fieldOf(key: string, type: KeyType | FlagType, row: Pick<Key, "help">, section: string, prefix = ""): Field {
  const words = key.replace(/[A-Z]/g, (capital) => ` ${capital.toLowerCase()}`);
  const kind = KINDS[type];
  return {
    name: prefix + key,
    label: words.replace(/^./, (first) => first.toUpperCase()),
    kind,
    hint: `${row.help}.${kind === "list" ? " One on each line." : ""}`,
    placeholder: type === "waves" ? MERGE_KEYS.waves.value : undefined,
    section,
  };
}

/** Returns the request that the form's values make. A name such as `pr.title` is a key inside another. */
export function fleetRequestOf(values: Values): Values {
  const waves = values["merge.waves"] && String(values["merge.waves"]).split(/[\s,]+/).filter(Boolean);
  const all = {
    ...values,
    "repos": readRepos(values.repos),
    "merge.waves": Array.isArray(waves) ? waves.map((size) => /^\d+$/.test(size) ? Number(size) : size) : undefined,
  };
  const request: Values = {};
  const inner: Record<string, Values> = {};
  for (const [name, value] of Object.entries(all).filter(([, value]) => value !== undefined)) {
    const [outer = "", key] = name.split(".");
    if (key) inner[outer] = { ...inner[outer], [key]: value };
    else request[outer] = value;
  }
  if (inner.setup) inner.setup.run = request.setup;
  return { ...request, ...inner };
}
