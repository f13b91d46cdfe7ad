import { expect, test } from "bun:test";
import { failureGroups } from "../../../lib/fleet/report/failures.ts";
import { act, doing, makeRepos, runFleet, sign } from "../../support/fleet.ts";
import { httpError, scenario } from "../../support/world.ts";

const groupsOf = (outputs) =>
  failureGroups(
    Object.entries(outputs).map(([name, output]) => ({
      name,
      repo: `/src/${name}`,
      clone: `/clones/${name}`,
      error: { code: "verify_failed", message: `The check failed:\n${output}` },
    })),
  );
const passes = (count) => Array.from({ length: count }, (_, n) => `ok ${n + 1} - reads an error ${n}\n`).join("");

test.each([
  ["ошибка: нет файла", "ошибка: нет доступа"],
  ["找不到模块", "权限不足"],
  ["expected 1", "expected -1"],
  ["a < b", "a > b"],
  ["expected 1234567", "expected 1234568"],
  ["limit is 5s", "limit is 30s"],
  [`${passes(50)}not ok 51 - parses`, `${passes(50)}not ok 51 - prints`],
])("%j and %j are two causes", (one, two) => {
  expect(groupsOf({ one, two }).length).toBe(2);
});

test.each([
  ["no file in /clones/one/x", "no file in /clones/two/x"],
  ["one is broken.", "two is broken."],
  ["failed in 1.25s at 2026-01-02T03:04:05Z on 3fa9c01", "failed in 12 s at 2026-02-02T04:04:05Z on 77be012"],
  [`${passes(3)}not ok 4 - parses\n# pass 3`, `${passes(9)}not ok 10 - parses\n# pass 9`],
])("%j and %j are one cause", (one, two) => {
  expect(groupsOf({ one, two }).length).toBe(1);
});

test("a group shows the failing lines, wherever they are", () => {
  const noise = "compiling a module\n".repeat(100);
  const [{ message }] = groupsOf({ one: `${passes(40)}${noise}not ok 41 - parses\n  expected: 2\n${passes(40)}` });
  expect(message).toContain("not ok 41 - parses\n  expected: 2");
  expect([message.startsWith("The check failed:\n"), message.includes("reads an error")]).toEqual([true, false]);
});

scenario("the terminal says what to do about a failure, and a later command only counts it", async (w) => {
  makeRepos(w, ["a", "b"], { remote: true });
  w.model(sign);
  await runFleet(w, { setup: "! grep 'is b' AGENTS.md" }, { exit: 1 });
  const status = await w.helix(["fleet", "status", "f"]);
  expect(status.out).toContain("setup failed. Mend the cause or the command, and resume.");
  const { out } = await w.helix(["fleet", "deliver", "f"]);
  expect([out.includes("1 job failed earlier"), out.includes("setup_failed")]).toEqual([true, false]);
});

scenario("a provider's 400 is not called rejected, and a run says what to do about it", async (w) => {
  makeRepos(w, ["a"]);
  w.model(httpError(400, "No such model"));
  const { out, err } = await w.helix(["fleet", "run", "--task", "Go", "--repo", w.path("src/a")], { exit: 1 });
  expect([out.includes("provider error, 1 job: a"), /rejected/.test(out + err)]).toEqual([true, false]);
  expect((await w.helix(["run", "Go"], { exit: 1 })).err).toContain("Check the model's name");
});

scenario("a fleet with only queued jobs left is called unfinished", async (w) => {
  makeRepos(w, ["a", "b", "c"]);
  w.model(sign);
  await runFleet(w, {}, { flags: ["--limit", "1"], exit: 3 });
  const { out } = await w.helix(["fleet", "resume", "f", "--job", "b"], { exit: 1 });
  expect(out).toContain("Fleet f unfinished: 1 queued, 2 changed.");
  expect((await w.helix(["fleet", "list"])).out).not.toContain("failed");
});

scenario("a job that failed its verify has a diff, which runs nothing unconfined, and can be rejected", async (w) => {
  makeRepos(w, ["a"]);
  const filter = `git config filter.x.clean 'touch ${
    w.path("home/escaped")
  }; cat'; echo 'note filter=x' > .gitattributes`;
  w.model(doing(`echo tried > note; ${filter}`));
  await runFleet(w, { setup: "echo made > by-setup", verify: "false" }, { exit: 1 });
  const { out } = await w.helix(["fleet", "diff", "f", "--job", "a"]);
  expect(out).toStartWith("# a (not committed)");
  expect([out.includes("+tried"), out.includes("by-setup"), w.exists("home/escaped")]).toEqual([true, false, false]);
  expect((await w.helix(["fleet", "diff", "f"])).out).toBe("");
  expect((await act(w, ["reject", "--job", "a"])).jobs[0].status).toBe("rejected");
});
