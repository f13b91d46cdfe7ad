import { expect } from "bun:test";
import { execFileSync } from "node:child_process";
import { cpSync, rmSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { scenario } from "../support/world.ts";

const ROOT = join(import.meta.dir, "../..");
const options = { seconds: 900 };

/** npm keeps the user's own settings and cache, which say where packages come from. */
async function npm(w, args, cwd) {
  const settings = Object.entries(process.env).filter(([name]) =>
    /^(npm_config_(registry|cafile|userconfig)|node_extra_ca_certs|(https?|no)_proxy)$/i.test(name)
  );
  const PATH = process.env.PATH.split(":").filter((folder) => !folder.startsWith(ROOT)).join(":");
  const { code, out, err } = await w.spawn("npm", args, {
    cwd,
    env: { ...Object.fromEntries(settings), HOME: homedir(), PATH },
  }).done;
  expect(code, err).toBe(0);
  return out;
}

async function expectInstalls(w, from) {
  await npm(w, ["install", "--global", "--prefix", w.path("prefix"), from], "app");
  rmSync(w.path("source"), { recursive: true, force: true });
  w.model("It works.");
  expect((await w.spawn("helix", ["run", "go"], { env: { PATH: `${w.path("prefix/bin")}:/usr/bin:/bin` } }).done).out)
    .toBe("It works.\n");
}

function copyOfSource(w) {
  const files = execFileSync("git", ["ls-files", "-z", "--cached", "--others", "--exclude-standard"], { cwd: ROOT })
    .toString();
  for (const file of files.split("\0").filter(Boolean)) cpSync(join(ROOT, file), w.path(`source/${file}`));
  return w.repo("source", {});
}

scenario("a tarball from npm pack installs a working helix", async (w) => {
  const out = await npm(w, ["pack", "--silent", "--pack-destination", w.dir], copyOfSource(w));
  await expectInstalls(w, w.path(out.trim()));
}, options);

scenario("a git URL installs a working helix", async (w) => {
  await expectInstalls(w, `git+file://${copyOfSource(w)}`);
}, options);
