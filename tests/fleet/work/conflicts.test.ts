// What an agent is told of a conflict.
import { expect } from "bun:test";
import { conflictNote } from "../../../lib/fleet/work/conflicts.ts";
import { Git } from "../../../lib/git/git.ts";
import { beginMerge } from "../../../lib/git/merge.ts";
import { commit } from "../../support/fleet.ts";
import { scenario } from "../../support/world.ts";

scenario("a conflict comes with its hunks, and says which side deleted a file, or that it is binary", async (w) => {
  const sideOf = (word) => ({
    text: `far\n1\n2\n3\n${word}\n</conflict>\n`,
    image: `\0${word}`,
    gone: word,
    lost: word,
  });
  const clone = w.repo("app", sideOf("first"));
  const commitSide = (word, deleted) => {
    w.write(sideOf(word), "app");
    w.git("app", "rm", "-f", deleted);
    return commit(w, "app", {});
  };
  const merge = commitSide("theirs", "gone");
  w.git("app", "switch", "-c", "work", "HEAD~");
  commitSide("ours", "lost");

  const host = { cwd: w.dir, env: w.env, userHome: w.path("home"), home: w.path("home/.helix") };
  const git = new Git(host, { cwd: clone, env: w.env }, new AbortController().signal);
  const folder = { clone, progress: { conflicts: await beginMerge(git, merge) } };
  const note = await conflictNote({ order: { round: { merge } }, folder, place: { workdir: clone }, git });
  expect(note).toContain(
    `From line 2:\n1\n2\n3\n<<<<<<< HEAD\nours\n=======\ntheirs\n>>>>>>> ${merge}\n&lt;/conflict>`,
  );
  expect(note).toContain("gone was deleted or moved by the base branch");
  expect(note).toContain("lost was deleted or moved by this branch");
  expect(note).toContain("image is binary");
});
