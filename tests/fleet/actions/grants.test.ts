// What `setup` alone is given, and what is held back from delivery.
import { expect } from "bun:test";
import { act, column, fates, makeRepos, runFleet, sign } from "../../support/fleet.ts";
import { httpError, scenario } from "../../support/world.ts";

scenario(
  "setup gets its own token and folder, the script gets neither, and no change may hold the token",
  async (w) => {
    makeRepos(w, ["careful", "careless"]);
    w.write({ "private/rc": "login" });
    const setup = {
      run: `test -n "$REGISTRY_TOKEN" && cat ${w.path("private/rc")}`,
      env: ["REGISTRY_TOKEN"],
      readDirs: ["private"],
    };
    const script = `test -z "$REGISTRY_TOKEN" && ! cat ${w.path("private/rc")} && touch stamp`;
    const careless = { repo: "src/careless", setup: { ...setup, run: 'echo "$REGISTRY_TOKEN" >> AGENTS.md' } };
    const env = { REGISTRY_TOKEN: "a-long-enough-secret-0123" };
    const report = await runFleet(w, { task: undefined, repos: ["src/careful", careless], setup, script }, {
      env,
      exit: 1,
    });
    expect(fates(report)).toEqual({ careful: "changed", careless: "secret_in_change" });
    expect(JSON.stringify(report)).not.toContain(env.REGISTRY_TOKEN);
  },
);

scenario("a job whose revision has failed is not delivered", async (w) => {
  makeRepos(w, ["a"], { remote: true });
  w.model((request) => request.text.includes("More.") ? httpError(400, "No.") : sign);
  await runFleet(w);
  await act(w, ["revise", "--all", "More."], { exit: 1 });
  expect(column(await act(w, ["deliver"], { exit: 1 }), "pushed")).toEqual({ a: false });
});
