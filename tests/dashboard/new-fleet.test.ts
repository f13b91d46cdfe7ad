import { expect, test } from "bun:test";
import { fleetRequestOf, newFleetFields } from "../../lib/dashboard/fleets/new-fleet-fields.ts";
import { errorsByField, readFields } from "../../lib/dashboard/ui/field.ts";
import { mergeKeysSchema, pullOptionsSchema, setupSchema } from "../../lib/fleet/protocol/plan.ts";
import { fleetRequest } from "../../lib/service/requests.ts";

const fields = newFleetFields(undefined);

function read(texts) {
  const data = new FormData();
  for (const [name, text] of Object.entries(texts)) data.set(name, text);
  return readFields(fields, data);
}

test("the form has every key that a client may set, and no other", () => {
  const inside = (outer, schema) => Object.keys(schema.shape).map((key) => `${outer}.${key}`);
  const keys = [
    ...Object.keys(fleetRequest.shape),
    ...inside("pr", pullOptionsSchema),
    ...inside("merge", mergeKeysSchema),
    ...inside("setup", setupSchema),
    "judge.model",
    "judge.criteria",
  ];
  const others = ["publish", "notify", "merge.health", "merge", "setup.run"];
  expect(fields.map(({ name }) => name).sort()).toEqual(keys.filter((key) => !others.includes(key)).sort());
});

test("what is typed becomes a request that the server's schema takes", () => {
  const { values, errors } = read({
    "script": "./fix",
    "repos": '[{ "repo": "web", "after": ["lib"] }, "lib"]',
    "setup": "npm ci",
    "setup.env": "NPM_TOKEN\r\n\r\n CI ",
    "canary": "0",
    "judge": "on",
    "pr": "on",
    "pr.labels": "chore",
    "merge.waves": "1, 10,25%",
    "timeout": "30m",
    "outputSchema": '{ "type": "object" }',
    "sandbox": "on",
  });
  expect(errors).toEqual({});
  expect(fleetRequest.parse(fleetRequestOf(values))).toEqual({
    script: "./fix",
    repos: [{ repo: "web", after: ["lib"] }, "lib"],
    setup: { run: "npm ci", env: ["NPM_TOKEN", "CI"] },
    canary: 0,
    judge: true,
    pr: { labels: ["chore"] },
    merge: { waves: [1, 10, "25%"] },
    timeout: "30m",
    outputSchema: { type: "object" },
    sandbox: "strict",
  });
});

test("a title opens no pull request by itself, and each error goes to its field", () => {
  const { errors } = read({ "task": "Go", "repos": "a", "pr.title": "Hello", "outputSchema": "{", "canary": "x" });
  expect(Object.keys(errors).sort()).toEqual(["canary", "outputSchema", "pr.title"]);
  expect(errorsByField(fields, "merge.waves[1]: Too small; repos[0].dir: Missing; other: Odd"))
    .toEqual({ "merge.waves": "Too small", "repos": "Missing", "": "other: Odd" });
});
