// What a fleet's job can read with no flag.
import { expect } from "bun:test";
import { makeRepos, nameIn, runFleet } from "../support/fleet.ts";
import { bash, confinedScenario, SECRET } from "../support/strict.ts";
import { calls } from "../support/world.ts";

confinedScenario(
  "a job has its history, but no other clone, no checkout's files and none of helix's logs",
  async (w) => {
    makeRepos(w, ["first"], { files: { "private": SECRET } });
    makeRepos(w, ["second"]);
    w.write({ "src/second/uncommitted": SECRET });
    const search = `grep -rl ${SECRET} ${w.path("home/.helix")} ${w.path("src")} 2>/dev/null | sed 's/^/found /'`;
    const seen = {};
    w.model((request) => {
      const name = nameIn(request);
      if (request.step) seen[name] ??= request.results;
      const work = name === "first" ? [bash("cat private; touch changed")] : [bash("git log -p"), bash(search)];
      return request.step ? "done" : calls(...work);
    });
    // The first job fails, so its clone is kept.
    const keys = { verify: 'test "$HELIX_JOB" = second', concurrency: 1 };
    const { jobs } = await runFleet(w, keys, { exit: 1 });
    expect(w.read(`${jobs[0].clone}/private`)).toBe(SECRET);
    expect(seen.second).toEqual([expect.stringContaining("+++ b/AGENTS.md"), "(no output)"]);
  },
);
