import { expect, test } from "bun:test";
import { onlyAnnounces } from "../../lib/agent/checks/announcement.ts";
import { call, scenario, script } from "../support/world.ts";

test.each([
  "I'll start by reading the file:",
  "Let me look at the tests.",
  "Sure! I’ll take a look at src/main.ts and fix the bug.",
  "I'll help you fix this. First, let me check the logs.",
  "I found the cause. Now I need to update the parser:",
  "The test still fails. Let me try another way",
  "**Next**, I will run the tests...",
])("%j only announces work", (answer) => expect(onlyAnnounces(answer)).toBe(true));

test.each([
  "",
  "Done.",
  "42",
  "Fixed. Let me know if you need more.",
  "I'll need the API key to go on.",
  "I need to know which database you use.",
  "I'll update the docs if you want.",
  "I fixed the parser. I'll leave the docs as they are.",
  "I renamed it everywhere. I will add the alias in a follow-up.",
  "I'll list them:\n- a.ts\n- b.ts",
  "Let me see: there are 3 files.",
  "Let's check: 2 + 2 = 4",
  "Should I start by reading the file?",
  '{"next": "I will read the file:"}',
  'Nothing to change: the file already says "I\'ll start".',
])("%j is an answer", (answer) => expect(onlyAnnounces(answer)).toBe(false));

scenario("an announcement is sent back once, and a second is no result", async (w) => {
  const announced = "I'll start by reading the file:";
  w.model(script(announced, call("write_file", { path: "made", content: "x" }), "Made it."));
  expect((await w.helix(["run", "go"])).out).toBe("Made it.\n");

  const model = w.model(announced);
  const { error } = (await w.helix(["run", "go", "--json"], { exit: 1 })).json();
  expect([error.code, model.requests.length]).toEqual(["only_announced", 2]);
});
