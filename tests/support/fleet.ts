// What the fleet tests share. Each repository's instructions hold its name, so a script can tell the jobs apart.
import { call, script } from "./world.ts";

export const nameIn = (request) => /This is (\S+)\./.exec(request.system)?.[1];

/** Runs the command in each job, then answers. */
export const doing = (command) => script(call("bash", { command }), "Done.");

/** Appends, so that a step which ran twice shows. */
export const sign = doing("echo signed >> note");

/** Repositories in src/. Those made with `remote` are clones of a bare one in hub/. */
export function makeRepos(world, names, { files = {}, remote = false } = {}) {
  for (const name of names) {
    world.repo(`src/${name}`, { "AGENTS.md": `This is ${name}.`, ...files });
    if (!remote) continue;
    world.git(".", "init", "--bare", `hub/${name}.git`);
    world.git(`src/${name}`, "remote", "add", "origin", world.path(`hub/${name}.git`));
    world.git(`src/${name}`, "push", "--set-upstream", "origin", "main");
  }
}

/** The arguments that run the fleet "f" on the branch "work", from a file with these keys. */
export function fleetArgs(world, keys = {}, ...flags) {
  world.write({
    "fleet.yaml": Bun.YAML.stringify({ task: "Sign it.", repos: ["src/*"], branch: "work", ...keys }, null, 2),
  });
  return ["fleet", "run", world.path("fleet.yaml"), "--id", "f", "--json", ...flags];
}

export const runFleet = async (world, keys, { flags = [], ...options } = {}) =>
  (await world.helix(fleetArgs(world, keys, ...flags), options)).json();

export const resume = (world, flags = [], options = {}) => act(world, ["resume", ...flags], options);

/** Runs a command on the fleet "f", such as `["revise", "--all", "More."]`, and returns the report that it prints. */
export const act = async (world, [verb, ...args], options = {}) =>
  (await world.helix(["fleet", verb, "f", "--json", ...args], options)).json();

export const statusOf = (world) => act(world, ["status"]);

/** One field of each job, by name. */
export const column = ({ jobs }, field) => Object.fromEntries(jobs.map((job) => [job.name, job[field]]));

/** Each job's error code or else its status, by name. */
export const fates = ({ jobs }) => Object.fromEntries(jobs.map((job) => [job.name, job.error?.code ?? job.status]));

export const changedFiles = (world, repo, branch = "work") =>
  world.git(repo, "diff", "--name-only", `${branch}~`, branch).split("\n");

export function commit(world, repo, files, message = "More") {
  world.write(files, repo);
  world.git(repo, "add", "--all");
  world.git(repo, "commit", "--allow-empty", "-m", message);
  return world.git(repo, "rev-parse", "HEAD");
}
