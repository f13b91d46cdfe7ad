// A whole rollout on Gitea, as the manual's guide tells it.
import { expect } from "bun:test";
import { act } from "../../support/fleet.ts";
import { forgeScenarios, TIP } from "../../support/pulls.ts";

const NAMES = Array.from({ length: 30 }, (_, at) => `r${String(at + 1).padStart(2, "0")}`);
const merged = (jobs) => Object.values(jobs).filter(({ pr }) => pr?.state === "merged").map(({ name }) => name);

forgeScenarios()(
  "30 repositories go through a pilot, an edited script, three waves, a halt and a revert",
  async (f, org, w) => {
    const checkMain = async (repo, state) => org.check(repo, await org.git(repo, "rev-parse", "origin/main"), state);
    await f.create(NAMES);
    const keys = { task: undefined, script: "echo one > stamp", merge: { waves: [1, 4, "30%"], soak: "1ms" } };
    const pilot = Object.values(await f.apply(keys, ["--limit", "3"], 3)).filter(({ pr }) => pr).map(({ name }) =>
      name
    );
    expect([pilot.length, (await act(w, ["status"])).estimate.jobs]).toEqual([3, 27]);

    await f.apply({ ...keys, script: "echo two > stamp" }, ["--redo"]);
    for (const name of NAMES) {
      expect([await org.git(name, "show", `${TIP}:stamp`), await f.states(name)]).toEqual(["two", ["open"]]);
      await f.makeReady(name);
    }

    const first = merged(await f.idle("sync --merge"));
    expect(first).toHaveLength(1);
    await checkMain(first[0], "passed");
    const second = merged(await f.idle("sync --merge"));
    expect(second).toHaveLength(5);
    const third = merged(await f.idle("sync --merge"));
    expect(third).toHaveLength(14);

    const sick = third.find((name) => !second.includes(name));
    await checkMain(sick, "failed");
    expect(merged(await f.idle("sync --merge", 1))).toEqual(third);
    await f.idle(`revert --job ${sick}`);
    await org.settle(sick, 2);
    await w.helix(["fleet", "merge", "f-revert", "--job", sick, "--no-checks", "--no-review"]);
    expect(await org.git(sick, "ls-tree", "--name-only", "origin/main")).toBe("AGENTS.md");

    // The last night starts on an empty machine.
    f.forget();
    await f.apply(f.keys);
    expect(merged(await f.idle("sync --merge", 1))).toEqual(third);
    expect(merged(await f.idle("merge --continue"))).toEqual(NAMES);
    expect(f.model.requests).toEqual([]);
  },
  { on: ["Gitea"], seconds: 1200 },
);
