// Counts the requests that a fleet sends to the fakes of GitHub and GitLab.
import { connect, opened } from "./forge/cases.ts";
import { FakeGitHub } from "./support/fake-forge/github.ts";
import { FakeGitLab } from "./support/fake-forge/gitlab.ts";
import { PullFleet } from "./support/pulls.ts";
import { World } from "./support/world.ts";

const FLEET_SIZE = 8;
const MANY = 1000;

async function onForge(Server, measure) {
  const [server, world] = [await Server.start({ pageSize: 100 }), new World()];
  try {
    const org = server.organisation(world);
    server.judgesLate = false;
    const result = await measure(org);
    if (server.violations.length) throw new Error(server.violations.join("\n"));
    return result;
  } finally {
    await world.close();
    await server.stop();
  }
}

async function requestsOf(org, work) {
  org.proxy.reset();
  await work();
  return org.proxy.apiRequests;
}

/** Opens, watches and merges a fleet through the binary. Each pull request has a label, a reviewer and a check. */
async function wholeFleet(org) {
  const fleet = new PullFleet(org.world, org);
  const names = Array.from({ length: FLEET_SIZE }, (_, at) => `r${at}`);
  for (const name of names) await org.createRepo(name, { labels: ["chore"] });
  const repos = names.map((name) => org.url(`${name}.git`));
  const pr = { labels: ["chore"], reviewers: ["alice"] };
  const opening = await requestsOf(org, () => fleet.run({ task: undefined, script: "echo x > stamp", repos, pr }));
  for (const name of names) {
    org.check(name, org.pull(name, 1).head, "passed", { log: "Output" });
    org.review(name, 1, "approved");
  }
  org.passTime();
  await fleet.idle("sync");
  const quiet = await requestsOf(org, () => fleet.idle("sync"));
  const merging = await requestsOf(org, () => fleet.idle("sync --merge"));
  if (names.some((name) => org.pull(name, 1).state !== "merged")) throw new Error("Not all were merged.");
  return { opening, quiet, merging };
}

/** Reads pull requests as a quiet pass does. They are copies of one, since a thousand repositories take minutes. */
async function quietThousand(org) {
  const first = await opened(org, await connect(org));
  org.check("api", first.head, "passed", { log: "Output" });
  const refs = org.copyPull("api", first, MANY);
  const forge = await connect(org);
  return await requestsOf(org, async () => {
    await forge.prefetch(refs);
    for (const ref of refs) await forge.listChecks(await forge.readPullRequest(ref, { quick: true }));
  });
}

export async function forgeRequests() {
  const { opening, quiet, merging } = await onForge(FakeGitHub, wholeFleet);
  const thousand = await onForge(FakeGitHub, quietThousand);
  const gitLab = await onForge(FakeGitLab, wholeFleet);
  const each = (count) => (count / FLEET_SIZE).toFixed(2);
  const butAccount = (requests) => requests.filter(({ path }) => !path.endsWith("/user")).length;
  return [
    ["GitHub: a quiet read of 1,000 pull requests", String(thousand.length), "25"],
    [`GitHub: a quiet sync of ${FLEET_SIZE}`, String(quiet.length), "2"],
    ["GitHub: each merge, beyond a quiet sync", each(merging.length - quiet.length), "3"],
    ["GitHub: opening each", each(butAccount(opening)), "None"],
    ["GitHub: the writes among those", each(opening.filter(({ isWrite }) => isWrite).length), "2"],
    ["GitLab: each quiet pull request", each(butAccount(gitLab.quiet)), "1"],
  ];
}
