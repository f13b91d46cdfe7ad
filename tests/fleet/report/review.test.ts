// Marks of review, and the commands that go by them.
import { expect } from "bun:test";
import { act, column, fleetArgs, makeRepos, nameIn, runFleet, sign, statusOf } from "../../support/fleet.ts";
import { each, forgeScenarios, stages } from "../../support/pulls.ts";
import { refusal, serve } from "../../support/server.ts";
import { call, eventually, jsonLines, never, scenario } from "../../support/world.ts";

const onForge = forgeScenarios();
const reviews = async (w) => column(await statusOf(w), "review");

scenario("a mark is stored with its commit, lapses with it, and decides what is shown and delivered", async (w) => {
  makeRepos(w, ["a", "b", "c"], { remote: true });
  w.model((request) =>
    request.step % 2 ? "Done." : call("bash", { command: `echo ${nameIn(request) === "c"} >> note` })
  );
  const { jobs } = await runFleet(w);
  const left = async () => (await act(w, ["diff", "--unreviewed"])).jobs.map(({ name }) => name);
  expect(column(await act(w, ["deliver", "--reviewed"]), "pushed")).toEqual({ a: false, b: false, c: false });

  const [{ id }] = (await act(w, ["diff", "--group"])).groups;
  const marks = jobs.slice(0, 2).map(({ name, commit }) => ({ name, commit }));
  expect(await act(w, ["review", "--group", id])).toEqual({ fleet: "f", jobs: marks, left: 1 });
  const events = jsonLines(w.read("home/.helix/fleets/f/events.jsonl"));
  expect(events.filter(({ type }) => type === "job.reviewed").map(({ data }) => data)).toEqual(marks);
  expect(await left()).toEqual(["c"]);

  await act(w, ["revise", "--job", "b", "More."]);
  expect([await reviews(w), await left()]).toEqual([{ a: "reviewed", b: "lapsed", c: "unreviewed" }, ["b", "c"]]);
  expect(column(await act(w, ["deliver", "--reviewed"]), "pushed")).toEqual({ a: true, b: false, c: false });

  const refusals = [
    [["--job", "b", "--commit", jobs[1].commit.slice(0, 8)], "b is now at"],
    [["--group", "gone"], "No job has the change gone"],
    [["--job", "z"], '"z"'],
    [[], "Give one of"],
  ];
  for (const [flags, said] of refusals) {
    expect((await w.helix(["fleet", "review", "f", ...flags], { exit: 2 })).err).toContain(said);
  }
  await act(w, ["review", "--all"]);
  await act(w, ["review", "--job", "a", "--undo"]);
  expect(await reviews(w)).toEqual({ a: "unreviewed", b: "reviewed", c: "reviewed" });
});

scenario("a client can mark a job while another process holds the fleet, and a kill loses no mark", async (w) => {
  makeRepos(w, ["a", "slow"]);
  w.model((request) => nameIn(request) === "slow" ? never() : sign);
  const fleet = w.start(fleetArgs(w));
  const api = await serve(w);
  const commit = await eventually(async () => (await api.get("/v1/fleets/f")).jobs?.[0].head);
  const mark = (...jobs) => api.post("/v1/fleets/f/review", { jobs });
  expect(await mark({ name: "a", commit }, { name: "slow", commit })).toMatchObject(refusal(409, "has no commit"));
  expect(await reviews(w)).toEqual({ a: "unreviewed", slow: null });
  expect((await mark({ name: "a", commit })).http).toBe(200);
  expect(await reviews(w)).toEqual({ a: "reviewed", slow: null });

  fleet.kill("SIGKILL");
  await fleet.done;
  await act(w, ["reject", "--job", "slow"]);
  expect(w.read("home/.helix/fleets/f/events.jsonl")).toContain('"job.reviewed"');
  expect(await reviews(w)).toEqual({ a: "reviewed", slow: null });
});

onForge("a person's commit is in the diff, voids the mark, and is not merged as reviewed", async (fleet, org, w) => {
  await fleet.open(["marked", "pushed", "unread"]);
  await act(w, ["review", "--job", "marked", "--job", "pushed"]);
  await org.push("pushed", "work", { "theirs.txt": "by a person\n" });
  for (const name of ["marked", "pushed", "unread"]) await fleet.makeReady(name);

  const jobs = await fleet.do("merge --reviewed");
  expect(stages(jobs)).toEqual({ marked: "merged", pushed: "ready", unread: "ready" });
  expect(each(jobs, ({ review }) => review)).toEqual({ marked: null, pushed: "lapsed", unread: "unreviewed" });
  expect(fleet.err).toContain("not marked as reviewed");

  await org.push("pushed", "main", { "base.txt": "of the base\n" });
  const { jobs: [{ diff, commit }] } = await act(w, ["diff", "--job", "pushed"]);
  expect([diff.match(/^\+[a-z].*/gm), commit]).toEqual([["+stamped", "+by a person"], await fleet.tip("pushed")]);
  await act(w, ["review", "--job", "pushed"]);
  expect(stages(await fleet.do("sync --merge --reviewed"))).toMatchObject({ pushed: "merged", unread: "ready" });
  expect((await act(w, ["diff", "--job", "pushed"])).jobs[0].diff).toBe(diff);
});
