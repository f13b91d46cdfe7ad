import { expect } from "bun:test";
import { join } from "node:path";
import { parse } from "yaml";
import { forgeScenarios } from "../../support/pulls.ts";
import { needs, NO_STRICT } from "../../support/strict.ts";
import { HELIX, link, scenario } from "../../support/world.ts";

const test = forgeScenarios();
const WORKFLOW = join(import.meta.dir, "../../../examples/nightly.yml");

scenario("actionlint accepts the nightly workflow", async (w) => {
  const { code, out, err } = await w.spawn("actionlint", [WORKFLOW]).done;
  expect(code, out + err).toBe(0);
}, { skip: needs("actionlint") });

test("the workflow's last step opens pull requests on one night, and merges them on the next", async (f, org, w) => {
  await f.create(["api", "web"]);
  const { run } = parse(await Bun.file(WORKFLOW).text()).jobs.rollout.steps.at(-1);
  w.write({
    "app/rollout.yaml": { task: "Stamp it.", repos: [org.url("*")], branch: "work", pr: true },
    "bin/helix": link(HELIX),
  });
  const night = async () => {
    f.forget();
    const env = { PATH: `${w.path("bin")}:${w.env.PATH}`, GITHUB_STEP_SUMMARY: w.path("summary") };
    const { code, err } = await w.spawn("bash", ["-e", "-c", run], { env }).done;
    expect(code, err).toBe(0);
    return [...await f.states("api"), ...await f.states("web")];
  };

  expect(await night()).toEqual(["open", "open"]);
  await f.makeReady("api");
  expect(await night()).toEqual(["merged", "open"]);
  expect(f.turns.length).toBe(2);
  expect(w.read("summary")).toContain((await org.pull("web", 1)).url);
}, { on: ["Gitea", "GitHub"], skip: NO_STRICT });
