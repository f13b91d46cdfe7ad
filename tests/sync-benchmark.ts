// What `fleet sync` costs over quiet pull requests. It is here because it needs the tests' Gitea.
import { median } from "../scripts/bench/lab.ts";
import { Gitea } from "./support/gitea.ts";
import { PullFleet } from "./support/pulls.ts";
import { HELIX, World } from "./support/world.ts";

const SIZES = [50, 200];
const PASSES = 5;

async function measure(gitea, count) {
  const world = new World();
  try {
    const org = await gitea.organisation(world);
    const fleet = new PullFleet(world, org);
    const names = Array.from({ length: count }, (_, at) => `r${at}`);
    for (const name of names) await gitea.call("POST", `orgs/${org.name}/repos`, { name, auto_init: true });
    await fleet.run({ task: undefined, script: "echo stamped > stamp" });
    await org.passTime();
    // The first pass reads each new pull request in full.
    await fleet.idle("sync");

    org.proxy.reset();
    const [times, processorTimes] = [[], []];
    for (let pass = 0; pass < PASSES; pass++) {
      const timed = ["-f", "%e %U %S", "-o", world.path("time"), HELIX, ...fleet.words("sync")];
      const { code, err } = await world.spawn("/usr/bin/time", timed).done;
      if (code !== 0) throw new Error(err);
      const [elapsed, user, system] = world.read("time").split(" ").map(Number);
      times.push(elapsed);
      processorTimes.push(user + system);
    }
    const { requests, apiRequests } = org.proxy;
    return {
      time: median(times),
      processor: median(processorTimes),
      api: apiRequests.length / PASSES,
      git: (requests.length - apiRequests.length) / PASSES,
    };
  } finally {
    await world.close();
  }
}

export async function sync() {
  const gitea = await Gitea.start({ pageSize: 50 });
  try {
    const [few, many] = [await measure(gitea, SIZES[0]), await measure(gitea, SIZES[1])];
    const growth = (key) =>
      `${(many[key] / few[key]).toFixed(1)} times (${many[key].toFixed(2)} s, ${few[key].toFixed(2)} s)`;
    return [
      ["Requests for each of 200 quiet pull requests", (many.api / SIZES[1]).toFixed(2), "3"],
      ["Requests by git in that pass", String(many.git), "0"],
      ["helix's processor time in it, over that for 50", growth("processor"), "4 times"],
      ["Its whole time, with Gitea's, over that for 50", growth("time"), ""],
    ];
  } finally {
    await gitea.stop();
  }
}
