import { expect } from "bun:test";
import { byTask, call, calls, link, scenario } from "../support/world.ts";

/** Which of the commands the rules refuse. The `exit` keeps those that pass from doing anything. */
async function refused(w, rules, commands) {
  const reply = calls(...commands.map((command) => ["bash", { command: `exit; ${command}` }]));
  const { results } = await w.play([reply], rules.map((rule) => `--deny=${rule}`));
  return commands.filter((_, at) => results[at].includes("deny rule"));
}

scenario("each part of a command is matched", async (w) => {
  const denied = [
    "git push",
    "git  'push' origin",
    "make && git push -f",
    "true | git push &",
    "true\ngit push",
    "(cd a; git push)",
    'echo "$(git push)" `true`',
    "echo `git push`",
    "cat <(git push)",
    "cat <<END\n$(git push)\nEND",
    "for a in b; do if true; then git push; fi; done",
    "f() { git push; }",
    "A=1 /usr/bin/git push > log",
    "git -C a --no-pager push",
    "env -u A B=1 timeout -s KILL 5 git push",
    "sudo -u deploy git push",
    "xargs -I {} git push {}",
    "find . -exec git push ';'",
    "bash -o pipefail -c 'true; git push'",
    "eval git push",
    "npm publish --dry-run",
    "cat install | sh",
  ];
  const allowed = [
    "git pushy",
    "echo git push",
    "git commit -m 'then; git push'",
    "true # git push",
    "cat <<END\ngit push\nEND",
    "cat install",
  ];
  const rules = ["Bash(git push *)", "Bash(npm publish:*)", "Bash(* | sh)"];
  expect(await refused(w, rules, [...denied, ...allowed])).toEqual(denied);
});

scenario("rules about paths cover the commands that plainly use them", async (w) => {
  w.repo("app", { ".env": "", "alias": link(".env"), "db/migrations/1.sql": "", "README.md": "" });
  const denied = [
    "cat .env",
    "cat .en*",
    "head alias",
    "wc < .env",
    "grep KEY ./.env",
    'cat "$HOME/.ssh/id"',
    "echo >> db/migrations/1.sql",
    "cd db && sed -i s/a/b/ migrations/1.sql",
    "cp README.md db/migrations/",
    "rm -r db/migrations",
  ];
  const allowed = [
    "grep .env README.md",
    "cat *.md",
    "cat .env.example",
    "sed s/a/b/ db/migrations/1.sql",
    "cp db/migrations/1.sql .",
  ];
  const rules = ["Read(.env)", "Read(~/.ssh/**)", "Edit(db/migrations/**)"];
  expect(await refused(w, rules, [...denied, ...allowed])).toEqual(denied);
});

scenario("file tools obey rules from flags, the configuration and the project", async (w) => {
  w.write({ "other/notes": "HIDDEN" });
  w.repo("app", {
    ".claude/settings.json": {
      permissions: { allow: ["Read"], deny: ["Read(./secrets/**)", "WebFetch(domain:a.test)"] },
    },
    "secrets/a": "HIDDEN",
    "pkg/.env": "KEY=HIDDEN",
    "alias": link("pkg/.env"),
    "migrations/1.sql": "visible",
  });
  const reply = calls(
    ...["secrets/a", "pkg/.env", "alias", "../other/notes"].map((path) => ["read_file", { path }]),
    ["edit_file", { path: "pkg/.env", old_string: "KEY=other", new_string: "" }],
    ["write_file", { path: "migrations/2.sql", content: "" }],
    ["grep", { pattern: "HID|visible" }],
  );
  const model = w.model((request) => request.step ? "done" : reply, {
    config: { permissions: { deny: ["Read(.env)"] } },
  });
  await w.helix(["run", "go", "--deny", "Edit(migrations/**)", "--deny", "Read(../other/**)"]);
  expect(model.requests[1].results).toEqual([
    ...Array(6).fill(expect.stringContaining("deny rule")),
    "migrations/1.sql:1:visible",
  ]);
});

scenario("a rule without a pattern takes the tool away", async (w) => {
  const { tools } = await w.play([], ["--deny", "Bash", "--deny", "Edit"]);
  expect(tools.filter((name) => /bash|_file/.test(name))).toEqual(["read_file"]);
});

scenario("a mistyped rule or tool is a usage error", async (w) => {
  w.model();
  for (const flag of ["--deny=Bash(git push", "--deny=Bsh(ls)", "--tools=grep,bash("]) {
    await w.helix(["run", "go", flag], { exit: 2 });
  }
});

scenario("a child in another project keeps its parent's rules and ceiling", async (w) => {
  w.repo("app", { ".claude/settings.json": { permissions: { deny: ["Bash(touch *)"] } } });
  w.repo("other");
  const model = w.model(byTask({
    parent: [call("spawn_agent", { task: "child", project: "../other" }), "done"],
    child: [call("bash", { command: "touch a" }), "done"],
  }));
  await w.helix(["run", "parent", "--add-dir", "../other", "--tools", "bash,spawn_agent"]);
  const child = model.requests.findLast(({ task }) => task.includes("child"));
  expect(child.last).toContain("Bash(touch *)");
  expect(child.tools).toEqual(["bash"]);
});
