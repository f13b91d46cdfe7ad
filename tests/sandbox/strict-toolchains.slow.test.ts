// Real toolchains do real work under the strict sandbox, from a fresh home.
import { expect } from "bun:test";
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { bash, needs, NO_STRICT, playStrict, site, strictScenario } from "../support/strict.ts";
import { scenario } from "../support/world.ts";

async function expectToWork(w, command, flags, options) {
  const { last, err } = await playStrict(w, [bash(`set -e; ${command}\necho WORKED`)], flags, options);
  expect(last).toEndWith("WORKED");
  expect(err).not.toContain("refused");
  return last;
}

/** An ordinary user's PATH has only the system's folders. */
const needsInSystem = (name) => !Bun.which(name, { PATH: "/usr/local/bin:/usr/bin:/bin" }) && `needs ${name} in /usr`;

for (const hostname of ["127.0.0.1", "127.0.0.2"]) {
  strictScenario(`npm installs from a registry at ${hostname}, and runs the package's scripts`, async (w) => {
    const manifest = { name: "dep", version: "1.0.0", scripts: { postinstall: "echo 42 > built" } };
    const files = { "package/package.json": JSON.stringify(manifest), "package/index.js": "console.log('FROM-DEP')" };
    const tarball = await new Bun.Archive(files, { compress: "gzip" }).bytes();
    const registry = site(w, ({ url }) => {
      const versions = { "1.0.0": { ...manifest, dist: { tarball: `${registry.url}/dep.tgz` } } };
      return url.endsWith(".tgz")
        ? new Response(tarball)
        : Response.json({ name: "dep", "dist-tags": { latest: "1.0.0" }, versions });
    }, hostname);
    w.write({
      "package.json": { scripts: { test: "node -r dep -e 0" }, allowScripts: { dep: true } },
      ".npmrc": `registry=${registry.url}\naudit=false\nupdate-notifier=false\n`,
    }, "app");
    expect(await expectToWork(w, "npm install dep && npm test", ["--allow-net", registry.address])).toContain(
      "FROM-DEP",
    );
    expect(["app/node_modules/dep/built", "home/.helix/cache/npm/_cacache", "home/.npm"].map((name) => w.exists(name)))
      .toEqual([true, true, false]);
  }, { skip: needsInSystem("npm") });
}

strictScenario("git clones over HTTP, and commits as the user", async (w) => {
  w.repo("library");
  w.git("library", "update-server-info");
  const server = site(w, async ({ url }) => {
    const file = Bun.file(w.path(`library/.git${new URL(url).pathname}`));
    return await file.exists() ? new Response(file) : new Response("", { status: 404 });
  });
  const work = `git clone -q ${server.url}/ copy; cd copy; mkdir docs; git mv README.md docs; git commit -qm Moved`;
  await expectToWork(w, work, ["--allow-net", server.address]);
  expect(w.git("app/copy", "log", "-1", "--format=%an %s")).toBe("Test Moved");
});

strictScenario("make builds a C program", async (w) => {
  w.write({ "Makefile": "main: main.o\n", "main.c": '#include <stdio.h>\nint main() { puts("FROM-C"); }\n' }, "app");
  expect(await expectToWork(w, "make -j2 && ./main")).toContain("FROM-C");
}, { skip: needsInSystem("make") || needsInSystem("cc") });

strictScenario("Python makes a venv, and uses processes, sockets and terminals", async (w) => {
  w.write({
    "app/use.py": `import multiprocessing, os
if __name__ == "__main__":
    os.openpty()
    with multiprocessing.Manager() as manager, multiprocessing.Pool(2) as pool:
        print(manager.list(pool.map(abs, [-1, -2])))
`,
  });
  expect(await expectToWork(w, "python3 -m venv --without-pip env && env/bin/python use.py")).toContain("[1, 2]");
}, { skip: needsInSystem("python3") });

scenario("Cargo builds and tests offline", async (w) => {
  const rustup = process.env.RUSTUP_HOME ?? join(homedir(), ".rustup");
  w.write({
    "Cargo.toml": '[package]\nname = "app"\nversion = "0.1.0"\nedition = "2021"\n',
    "src/main.rs": 'fn main() { println!("FROM-RUST"); }\n',
  }, "app");
  const env = existsSync(rustup) ? { RUSTUP_HOME: rustup } : {};
  expect(await expectToWork(w, "cargo run --offline", [], { env })).toContain("FROM-RUST");
}, { skip: NO_STRICT || needs("cargo") });

strictScenario("Maven runs offline, with a repository of helix's own, and Java compiles", async (w) => {
  const pom = (id, more = "") =>
    `<project><modelVersion>4.0.0</modelVersion>${more}<groupId>g</groupId><artifactId>${id}</artifactId><version>1</version><packaging>pom</packaging></project>`;
  w.write({
    "home/.helix/cache/maven/repository/g/parent/1/parent-1.pom": pom("parent"),
    "app/pom.xml": pom(
      "app",
      "<parent><groupId>g</groupId><artifactId>parent</artifactId><version>1</version></parent>",
    ),
    "app/Main.java": 'class Main { public static void main(String[] args) { System.out.println("FROM-JAVA"); } }',
  });
  expect(await expectToWork(w, "mvn -B -q -o validate && java Main.java")).toContain("FROM-JAVA");
}, { skip: needsInSystem("mvn") || needsInSystem("javac") });
