// What `fleet sync` costs over quiet pull requests. It is here because it needs the tests' Gitea.
import { Gitea } from "./support/gitea.ts";
import { PullFleet } from "./support/pulls.ts";
import { World } from "./support/world.ts";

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
    const times = [];
    for (let pass = 0; pass < PASSES; pass++) {
      const began = performance.now();
      await fleet.idle("sync");
      times.push(performance.now() - began);
    }
    const { requests, apiRequests } = org.proxy;
    const ms = times.sort((a, b) => a - b)[PASSES >> 1];
    return { ms, api: apiRequests.length / PASSES, git: (requests.length - apiRequests.length) / PASSES };
  } finally {
    await world.close();
  }
}

export async function sync() {
  const gitea = await Gitea.start({ pageSize: 50 });
  try {
    const [few, many] = [await measure(gitea, SIZES[0]), await measure(gitea, SIZES[1])];
    const growth = `${(many.ms / few.ms).toFixed(1)} times (${many.ms.toFixed(0)} ms, ${few.ms.toFixed(0)} ms)`;
    return [
      ["Requests for each of 200 quiet pull requests", (many.api / SIZES[1]).toFixed(2), "2"],
      ["Requests by git in that pass", String(many.git), "0"],
      ["Its time, over that for 50", growth, "4 times"],
    ];
  } finally {
    await gitea.stop();
  }
}
