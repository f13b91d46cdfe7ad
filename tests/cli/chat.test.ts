import { expect } from "bun:test";
import { eventually, HELIX, httpError, inOrder, never, scenario } from "../support/world.ts";

const numbered = (request) => `answer ${request.step}`;
const said = (model) => model.requests.map((request) => request.last);

/** A chat on a pseudo-terminal. `type` waits until the screen next shows `until`. */
async function openTerminal(world) {
  let screen = "";
  const terminal = { cols: 100, rows: 24, data: (_, bytes) => screen += Buffer.from(bytes) };
  const child = Bun.spawn([HELIX, "chat"], { cwd: world.path("app"), env: { ...world.env, TERM: "xterm" }, terminal });
  world.defer(() => (child.kill("SIGKILL"), child.terminal.close()));
  const shows = (pattern) => eventually(() => pattern.test(Bun.stripANSI(screen)), pattern);
  await shows(/> /);
  return {
    exited: child.exited,
    async type(keys, until = /completed[^]*> /) {
      screen = "";
      child.terminal.write(keys);
      await shows(until);
      return screen;
    },
  };
}

scenario("piped lines are turns of one run, and stdout holds only the answers", async (world) => {
  world.repo("app");
  const model = world.model(numbered);
  const { out, err } = await world.helix(["chat"], { input: "\ufeffone\r\n\r\n/etc/hosts is odd\n:q\nnever\n" });
  expect(out).toBe("answer 0\nanswer 1\n");
  expect(err).toStartWith("Project ctx: (none)");
  expect(said(model)).toEqual(["one", "/etc/hosts is odd"]);
  expect(model.requests[0].system).toContain("## main");
});

scenario("slash commands call no model, but a skill's does", async (world) => {
  world.write({ "app/.claude/skills/ship/SKILL.md": "Ship to $ARGUMENTS." });
  const model = world.model();
  const input = "/help\n/shp\n/remember\n/ship the moon\n/cost\n/remember Ship on Fridays\n/context\nagain\n";
  const { out, err } = await world.helix(["chat"], { input });
  expect(out).toMatch(/\/reload-context[^]*1 step, 110 tokens[^]*memory +5 tokens/);
  expect(err).toMatch(/Did you mean "\/ship"[^]*\/remember TEXT/);
  expect(said(model)).toEqual([expect.stringContaining("Ship to the moon."), "again"]);
  expect(model.requests[1].system).toContain("- Ship on Fridays");
  expect((await world.helix(["context", "--prompt"])).out).toContain("- Ship on Fridays");
  expect((await world.helix(["context", "--prompt"], { cwd: "tmp" })).out).not.toContain("Fridays");
});

scenario("a command that fails leaves the chat open, and a failed last turn is the exit code", async (world) => {
  world.write({ "home/.helix/memory": "A file in the folder's place" });
  const model = world.model(httpError(401));
  await world.helix(["chat"], { input: "/remember this\nhello\n", exit: 1 });
  expect(said(model)).toEqual(["hello"]);
});

scenario("the prompt stays as it was read until /reload-context", async (world) => {
  world.write({ "app/AGENTS.md": "old root" });
  const model = world.model();
  const chat = world.start(["chat"]);
  chat.stdin.write("one\n");
  await eventually(() => chat.err.includes("completed"));
  world.write({ "AGENTS.md": "new root", ".claude/skills/ship/SKILL.md": "Ship it." }, "app");
  chat.stdin.end("two\n/reload-context\n/context\n/ship\n");
  expect((await chat.done).out).toContain(".claude/skills/ship/SKILL.md");
  expect(model.requests[1].text).not.toContain("new root");
  expect(model.requests[2].text).toMatch(/new root[^]*Ship it/);
});

scenario("SIGINT cancels a turn, and ends an idle piped chat", async (world) => {
  const model = world.model(inOrder(never(), "back"));
  const chat = world.start(["chat"]);
  chat.stdin.write("one\ntwo\n");
  await eventually(() => model.requests.length);
  chat.kill("SIGINT");
  await eventually(() => chat.err.includes("completed"));
  chat.kill("SIGINT");
  expect(await chat.done).toMatchObject({ code: 130, out: "back\n" });
});

scenario("a terminal edits, completes, and keeps a paste as one message, in its history too", async (world) => {
  const model = world.model(numbered);
  const chat = await openTerminal(world);
  await chat.type("helo\x1b[Dl\r");
  await chat.type("see \x1b[200~a\r\tb\r\r:q\r\x1b[201~", /:q/);
  await chat.type("end\r");
  await chat.type("/cos\t", /\/cost/);
  await chat.type("\x03\x04", /\n/);
  expect(await chat.exited).toBe(0);
  await (await openTerminal(world)).type("\x1b[A\r");
  expect(said(model)).toEqual(["hello", "see a\n\tb\n\n:q\nend", "see a\n\tb\n\n:q\nend"]);
});

scenario("on a terminal Ctrl-C cancels the turn, and keys typed meanwhile wait for the prompt", async (world) => {
  const slow = Promise.withResolvers();
  const model = world.model(inOrder(never(), () => slow.promise, "last"));
  const chat = await openTerminal(world);
  await chat.type("one\r", /one/);
  await eventually(() => model.requests.length === 1);
  await chat.type("dropped\x03", /cancelled[^]*> /);
  await chat.type("two\r", /two/);
  const screen = chat.type("three\r", /last/);
  slow.resolve("safe\x1b]0;title\x07");
  expect(Bun.stripANSI(await screen)).toMatch(/^(?![^]*three[^]*safe)[^]*safe[^]*> three/);
  expect(await screen).not.toContain("\x1b]0;");
  expect(said(model).at(-1)).toBe("three");
  expect(model.requests.at(-1).text).not.toContain("dropped");
});
