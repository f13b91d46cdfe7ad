// No way of passing work on may widen a setting. Each property runs over every row of the table.
import { expect, test } from "bun:test";
import fc from "fast-check";
import { resolve } from "node:path";
import { allowsHost } from "../../lib/core/host-rules.ts";
import { childSettings, narrowSettings, narrowStored, resumeSettings } from "../../lib/core/narrow-settings.ts";
import { requestSettings, toSettings } from "../../lib/core/request.ts";
import { SANDBOX_MODES } from "../../lib/core/sandbox-modes.ts";
import { DEFAULTS, SETTINGS } from "../../lib/core/settings.ts";
import { limitTools } from "../../lib/core/tool-limits.ts";
import { readOrder } from "../../lib/fleet/queue/wire.ts";
import { holds } from "../support/property.ts";

const TOOLS = [["read_file", "read"], ["bash", "exec"], ["mcp__db__query", "exec"], ["mcp__web__get", "exec"]]
  .map(([name, effect]) => ({ name, effect, origin: name.startsWith("mcp") ? "server" : "builtin" }));
const heldBy = ({ tools, readOnly }) => limitTools(TOOLS, { only: tools, readOnly });
const isSubset = (inner = [], outer = []) => inner.every((item) => outer.includes(item));
const some = (...values) => fc.constantFrom(...values);
const listOf = (...values) => fc.subarray(values);

// What each setting's values are, and what it means for a result to stay within the outer value. This is written
// apart from the table's own rules, so that a wrong rule fails here.
const choice = (values) => ({ values, within: () => true });
const limit = (key) => ({
  values: some(1, 5, 1000),
  within: (result = DEFAULTS[key] ?? Infinity, outer = DEFAULTS[key] ?? Infinity) => result <= outer,
});
const restriction = { values: fc.boolean(), within: (result, outer) => result || !outer };
const grant = (values) => ({ values, within: (result, outer) => !result || result === outer });
const grants = (...items) => ({ values: listOf(...items), within: isSubset });
const overlapping = (items, allows, applies = () => true) => ({
  values: listOf(...items),
  within: (result = [], outer = [], _, settings) => !applies(settings) || isSubset(allows(result), allows(outer)),
});
const NAMES = ["A", "A_B", "A_C", "B"];
const FOLDERS = ["/a", "/a/b", "/ab", "/c"];
const TARGETS = ["a.test", "x.a.test", "y.a.test", "b.test"].flatMap((host) =>
  [80, 443, 81].map((port) => [host, port])
);
const MEANINGS = {
  readDirs: overlapping(
    [...FOLDERS, "/a/../c"],
    (list) => FOLDERS.filter((path) => list.some((folder) => `${path}/`.startsWith(`${resolve(folder)}/`))),
  ),
  env: overlapping(
    [...NAMES, "*", "A*", "A_*", "*B"],
    (list) => NAMES.filter((name) => list.some((pattern) => new Bun.Glob(pattern).match(name))),
  ),
  allowNet: overlapping(
    ["a.test", "*.a.test", "*.a.test:443", "x.a.test", "x.a.test:81", "b.test:80"],
    (list) => TARGETS.filter((target) => allowsHost(list, ...target)),
    ({ sandbox }) => sandbox === "strict",
  ),
  model: choice(some("a/b", "c/d")),
  effort: choice(some("low", "high")),
  tier: choice(some("flex")),
  agent: choice(some("prime", "worker")),
  skill: choice(some("a", "b")),
  contextStyle: choice(some("helix", "mewbo")),
  gitContext: choice(fc.boolean()),
  test: choice(some("auto", "make")),
  accept: choice(listOf("tests_removed", "checks_changed")),
  judge: choice(some(true, { model: "a/b" })),
  verify: choice(some("true", "make")),
  outputSchema: choice(some({}, { type: "object" })),
  ...Object.fromEntries(
    ["maxTokens", "timeoutMs", ...Object.keys(DEFAULTS)].map((key) => [key, limit(key)]),
  ),
  maxCost: {
    values: some(1, 5, "none"),
    within: (result, outer) => typeof outer !== "number" || typeof result === "number" && result <= outer,
  },
  noContext: restriction,
  readOnly: restriction,
  noNetwork: restriction,
  baseUrl: grant(some("http://a", "http://b")),
  contextFile: grant(some("/a.md", "/b.md")),
  mcpConfig: grant(some("/a.json", "/b.json")),
  trust: grant(fc.boolean()),
  hooks: grant(fc.boolean()),
  noHooks: grant(fc.boolean()),
  allowAsk: grant(fc.boolean()),
  noSnapshot: grant(fc.boolean()),
  gitCredentials: grant(fc.boolean()),
  keepBackground: grant(fc.boolean()),
  addDirs: grants("/a", "/b", "/c"),
  deny: { values: listOf("Bash(rm *)", "Read(.env)"), within: (result, outer) => isSubset(outer, result) },
  tools: {
    values: listOf("read_file", "bash", "mcp__db", "mcp__db__query", "mcp__*", "*"),
    within: (_, __, result, outer) => isSubset(heldBy(result), heldBy(outer)),
  },
  sandbox: {
    values: some(...SANDBOX_MODES),
    within: (result = "on", outer = "on") => {
      const weakestFirst = ["off", "auto", "on", "strict"];
      return weakestFirst.indexOf(result) >= weakestFirst.indexOf(outer);
    },
  },
};

const settings = fc.record(
  Object.fromEntries(Object.entries(MEANINGS).map(([key, { values }]) => [key, values])),
  { requiredKeys: [] },
);

function expectNoneWider(narrow, keys = Object.keys(SETTINGS)) {
  holds(fc.property(settings, settings, (outer, inner) => {
    const result = narrow(outer, inner);
    expect(keys.filter((key) => !MEANINGS[key].within(result[key], outer[key], result, outer))).toEqual([]);
  }));
}

const allBut = (...keys) => Object.keys(SETTINGS).filter((key) => !keys.includes(key));

test("every row of the table has a meaning here", () => {
  expect(Object.keys(MEANINGS).sort()).toEqual(Object.keys(SETTINGS).sort());
});

test("a request widens no setting of its server", () => {
  expectNoneWider((server, { timeoutMs, sandbox, ...wanted }) => {
    const request = { ...wanted, timeout: timeoutMs, sandbox: sandbox === "strict" ? sandbox : undefined };
    return narrowSettings(server, toSettings(requestSettings.parse(request)));
  });
});

test("a queued job widens no setting of its worker", () => {
  const order = {
    v: 4,
    fleet: "f",
    uid: "u",
    slug: "s",
    roundNumber: 0,
    tries: 0,
    name: "s",
    repo: "/s",
    base: "a".repeat(40),
    branch: "b",
    task: "t",
  };
  expectNoneWider((worker, settings) =>
    narrowSettings(worker, readOrder({ ...order, needsPrice: false, settings }).settings)
  );
  expect(readOrder({ ...order, needsPrice: false, settings: { fromALaterVersion: true } })).toBeUndefined();
});

test("a resume through a server widens no setting of that server", () => {
  // A stored run keeps the address of its own model.
  expectNoneWider(narrowStored, allBut("baseUrl"));
});

test("a sub-agent widens no setting of its parent", () => {
  // A sub-agent spends its parent's budget and time, and has no caps of its own.
  expectNoneWider(childSettings, allBut("maxCost", "maxTokens", "timeoutMs"));
});

test("a resume never raises the tool ceiling", () => {
  const resume = (stored, { sandbox: _, ...changes }) => resumeSettings(stored, changes);
  expectNoneWider(resume, ["tools", "readOnly", "deny"]);
});

test("a resume keeps the strict sandbox", () => {
  for (const sandbox of [undefined, "auto", "on"]) {
    expect(resumeSettings({ sandbox: "strict" }, { sandbox }).sandbox).toBe("strict");
  }
  expect(() => resumeSettings({ sandbox: "strict" }, { sandbox: "off" })).toThrow("--sandbox strict");
});
