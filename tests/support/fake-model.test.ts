// Other tests trust an empty list of violations, so the fake must be seen to find them.
import { expect, test } from "bun:test";
import { request as post } from "node:http";
import { startModel } from "./fake-model.ts";

const user = { role: "user", content: "Hello" };
const result = (id) => ({ role: "tool", tool_call_id: id, content: "done" });
const calling = (id, input = "{}") => ({
  role: "assistant",
  tool_calls: [{ id, function: { name: "bash", arguments: input } }],
});
const tool = (name, parameters = { type: "object" }) => ({ function: { name, parameters } });
const said = { role: "assistant", content: "Hi" };
const breakpoint = { type: "text", text: "a", cache_control: { type: "ephemeral" } };

function send(model, path, body) {
  return new Promise((resolve, reject) => {
    post(`${model.url}/${path}`, { method: "POST", headers: { "anthropic-version": "2023-06-01" } }, (response) => {
      response.resume().on("end", () => resolve(response.statusCode));
    }).on("error", reject).end(JSON.stringify({ model: "m", stream: true, max_tokens: 99, messages: [user], ...body }));
  });
}

test.each([
  ["unanswered call", "chat/completions", { messages: [user, calling("a"), user] }],
  ["orphan result", "chat/completions", { messages: [user, result("a")] }],
  ["repeated call id", "chat/completions", { messages: [user, calling("a"), result("a"), calling("a"), result("a")] }],
  ["illegal call id", "chat/completions", { messages: [user, calling("a.b"), result("a.b")] }],
  ["not a JSON object", "chat/completions", { messages: [user, calling("a", '{"cut'), result("a")] }],
  ["lone surrogate", "chat/completions", { messages: [{ role: "user", content: "\ud83d" }] }],
  ["empty assistant message", "chat/completions", { messages: [user, { role: "assistant", content: "" }, user] }],
  ["illegal tool name", "chat/completions", { tools: [tool("a.b")] }],
  ["duplicate tool name", "chat/completions", { tools: [tool("a"), tool("a")] }],
  ["top-level anyOf", "chat/completions", { tools: [tool("a", { type: "object", anyOf: [] })] }],
  ["not stored", "responses", { input: [user, { type: "item_reference", id: "rs_1" }, user] }],
  ["cache breakpoints", "messages", { system: Array(5).fill(breakpoint) }],
  ["altered reasoning", "responses", { input: [user, { type: "reasoning", encrypted_content: "forged" }, said, user] }],
  ["thinking budget", "messages", { thinking: { type: "enabled", budget_tokens: 2000 } }],
])("the fake model refuses: %s", async (violation, path, body) => {
  const model = startModel("Hi");
  const status = await send(model, path, body).finally(model.close);
  expect(status).toBe(400);
  expect(model.violations.join()).toContain(violation);
});

test.each([
  ["after role 'tool'", [user, calling("abcdefghi"), result("abcdefghi"), user]],
  ["must alternate", [user, user]],
  ["length of 9", [user, calling("a"), result("a")]],
])("as a model of Mistral's, the fake refuses: %s", async (words, messages) => {
  const model = startModel("Hi");
  expect(await send(model, "chat/completions", { model: "devstral", messages }).finally(model.close)).toBe(400);
  expect(model.refusals.join()).toContain(words);
});

test("over Messages, thinking must come back while it holds, and is refused once it does not", async () => {
  const model = startModel({ reasoning: "Hm", calls: [["bash"]] });
  const headers = { "anthropic-version": "2023-06-01" };
  const body = JSON.stringify({ model: "m", stream: true, max_tokens: 99, messages: [user] });
  const stream = await (await fetch(`${model.url}/messages`, { method: "POST", headers, body })).text();
  const thinking = { type: "thinking", thinking: "Hm", signature: stream.match(/"signature":"(.+?)"/)[1] };
  const use = { type: "tool_use", id: stream.match(/call_\w+/)[0], name: "bash", input: {} };
  const answered = { role: "user", content: [{ type: "tool_result", tool_use_id: use.id, content: "done" }] };
  const goOn = (content, system) =>
    send(model, "messages", { system, messages: [user, { role: "assistant", content }, answered] });

  const statuses = [];
  for (const system of [undefined, "Changed"]) {
    statuses.push(await goOn([use], system), await goOn([thinking, use], system));
  }
  model.close();
  expect(statuses).toEqual([400, 200, 200, 400]);
  expect(model.violations.join()).toContain("dropped reasoning");
  expect(model.refusals.join()).toContain("bound to a different conversation");
});

test("the fake model holds 600 requests open", async () => {
  const allArrived = Promise.withResolvers();
  const model = startModel((_, { requests }) => {
    if (requests.length === 600) allArrived.resolve("Hi");
    return allArrived.promise;
  });
  const statuses = await Promise.all(Array.from({ length: 600 }, () => send(model, "messages"))).finally(model.close);
  expect(new Set(statuses)).toEqual(new Set([200]));
  expect(model.mostOpen).toBe(600);
});
