// This folder is the command line. This file picks a command from registry.ts and runs it, commands/ has a file for
// each command, and terminal/ does all the drawing.
import { version } from "../../package.json" with { type: "json" };
import { openHost } from "../config/load.ts";
import { asStop, UsageError } from "../core/errors.ts";
import type { Launch } from "../core/host.ts";
import { exitCodeOf } from "../core/outcome.ts";
import { takeBackAfterKills } from "../runtime/user-folders.ts";
import { APPLY_PATCH_COMMAND } from "../sandbox/patch-format.ts";
import { attempt } from "../util/errors.ts";
import { unknownName } from "../util/suggest.ts";
import { Invocation } from "./arguments.ts";
import { helpFor, overview } from "./help.ts";
import { COMMANDS, DEFAULT_SUBCOMMANDS } from "./registry.ts";
import { openTerminal, sanitize, type Terminal } from "./terminal/streams.ts";

/** Runs a command line, and returns its exit code once all its output is written. */
export async function dispatch(args: string[], launch: Launch): Promise<number> {
  const terminal = openTerminal(launch.env);
  const { out, err } = terminal;
  let code: number;
  try {
    code = await runCommand(args, launch, terminal);
  } catch (error) {
    const stop = asStop(error);
    // A closed pipe is reported once, below.
    if (stop.code !== "output_closed") err.line(`helix: ${sanitize(stop.message)}`);
    code = error instanceof UsageError ? 2 : exitCodeOf({ status: stop.status, error: stop });
  }
  await out.writer.drained();
  const { failure } = out.writer;
  if (failure) err.line(`helix: ${failure.message}`);
  // A caller may never read stderr, so helix does not wait for ever to write there.
  err.writer.stopWaiting();
  await err.writer.drained();
  return failure ? code || exitCodeOf({ status: failure.status, error: failure }) : code;
}

async function runCommand(args: string[], launch: Launch, terminal: Terminal): Promise<number> {
  const show = (text: string): number => (terminal.out.write(text), 0);
  if (args[0] === "help") return runCommand([...args.slice(1), "--help"], launch, terminal);
  const [first = "", second = ""] = args;
  if (["--version", "-V", "-v", "version"].includes(first)) return show(`helix ${version}\n`);
  if (first === APPLY_PATCH_COMMAND) {
    return (await import("./commands/apply-patch.ts")).applyPatchCommand(args.slice(1), launch.cwd, terminal);
  }
  const beforeOperands = args.includes("--") ? args.slice(0, args.indexOf("--")) : args;
  const wantsHelp = beforeOperands.includes("--help") || beforeOperands.includes("-h");
  if (!first) throw new UsageError(`Give a command.\n\n${overview().trimEnd()}`);
  if (wantsHelp && first.startsWith("-")) return show(overview());

  const names = Object.keys(COMMANDS);
  const group = names.filter((name) => name.startsWith(`${first} `));
  const hasSubcommand = group.length > 0 && /^[^-]/.test(second);
  if (group.length && !hasSubcommand && wantsHelp) return show(overview(`${first} `));
  const name = hasSubcommand ? `${first} ${second}` : group.length ? DEFAULT_SUBCOMMANDS[first] : first;
  if (!name) throw new UsageError(`Give one of: ${group.join(", ")}.`);
  if (!names.includes(name)) {
    const known = group.length ? group : names.map((command) => command.split(" ")[0]!);
    throw new UsageError(`${unknownName("command", name, known)} See helix --help.`);
  }

  const command = COMMANDS[name]!;
  if (wantsHelp) return show(helpFor(name, command));
  const invocation = new Invocation(launch, terminal, name, command, args.slice(hasSubcommand ? 2 : 1));
  if (name !== "completions") await takeBackFirst(launch, terminal);
  return (await command.load())(invocation);
}

/** A run that was killed may have left a hook or a setting, which the git of any command could then obey. */
async function takeBackFirst(launch: Launch, { err }: Terminal): Promise<void> {
  // A command that needs helix's home says itself what is wrong with it.
  const host = attempt(() => openHost(launch));
  for (const notice of host ? await takeBackAfterKills(host) : []) {
    err.line(err.paint("yellow", `warning: ${sanitize(notice)}`));
  }
}
