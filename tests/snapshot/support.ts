// What the tests of snapshots share.
import { expect } from "bun:test";
import * as fs from "node:fs";
import { call, script } from "../support/world.ts";

export const bash = (command) => call("bash", { command });

/** Runs these commands as the run "r", and returns what helix printed, with the outcome. */
export async function runDoing(w, commands, flags = [], options = {}) {
  w.model(script(...[commands].flat().map(bash), "Done."));
  const result = await w.helix(["run", "go", "--id", "r", "--json", ...flags], options);
  return { ...result, ...result.json() };
}

/** Gives the run "r" another turn, which runs this command. */
export async function resumeDoing(w, command, flags = [], options = {}) {
  let asked = 0;
  w.model(() => asked++ ? "Done." : bash(command));
  const result = await w.helix(["resume", "r", "More.", "--json", ...flags], options);
  return { ...result, ...result.json() };
}

export const undo = (w, ...flags) => w.helix(["runs", "undo", "r", ...flags]);

export const refusedUndo = async (w) => (await w.helix(["runs", "undo", "r"], { exit: 1 })).err;

/** Every path below a folder, but for git's own, with its mode and content. Names and bytes are read as Latin-1. */
export function treeOf(w, folder = "app") {
  const tree = {};
  const visit = (name) => {
    const path = Buffer.from(w.path(folder) + name, "latin1");
    const stats = fs.lstatSync(path);
    const mode = (stats.mode & 0o7777).toString(8);
    if (stats.isSymbolicLink()) tree[name] = `-> ${fs.readlinkSync(path)}`;
    else if (stats.isFile()) tree[name] = `${mode} ${fs.readFileSync(path, "latin1")}`;
    if (!stats.isDirectory()) return;
    tree[`${name}/`] = mode;
    for (const child of fs.readdirSync(path, "buffer")) {
      if (Buffer.from(child).toString() !== ".git") visit(`${name}/${Buffer.from(child).toString("latin1")}`);
    }
  };
  visit("");
  return tree;
}

/** What a user would see of a repository. */
export function gitOf(w, folder = "app") {
  const questions = ["status --porcelain=2 --branch --ignored", "for-each-ref", "stash list", "config --local --list"];
  return questions.map((line) => w.git(folder, ...line.split(" ")));
}

/** Runs a command as the user. */
export async function sh(w, command, cwd = "app") {
  const { code, out, err } = await w.spawn("bash", ["-ec", command], { cwd, input: "" }).done;
  if (code) throw new Error(`${command}\n${err}`);
  return out;
}

/** Has the run do this, and expects undo to give back all that the user had in these checkouts. */
export async function expectUndone(w, command, checkouts = ["app"], options = {}) {
  const state = () => checkouts.map((folder) => [treeOf(w, folder), gitOf(w, folder)]);
  const before = state();
  const { err } = await runDoing(w, command, [], options);
  const { out } = await w.helix(["runs", "undo", "r"], { env: options.env, cwd: "." });
  expect(state()).toEqual(before);
  for (const folder of checkouts) w.git(folder, "fsck", "--full");
  return { err, out };
}
