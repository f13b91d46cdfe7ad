import { accessSync, constants, existsSync, mkdirSync, readFileSync, realpathSync } from "node:fs";
import { join, resolve } from "node:path";
import { UsageError } from "../core/errors.ts";
import type { Host, Launch } from "../core/host.ts";
import { decodeDocument, parseJsonc } from "../util/decode.ts";
import { errnoOf, messageOf } from "../util/errors.ts";
import { checkConfig, type Config } from "./config.ts";

/** Finds helix's home folder, and creates it if it is missing. */
export function openHost(launch: Launch): Host {
  // Loading node:os would delay every launch, and HOME is nearly always set.
  const userHome = launch.env.HOME || process.getBuiltinModule("node:os").homedir();
  const home = resolve(launch.cwd, launch.env.HELIX_HOME || join(userHome, ".helix"));
  try {
    mkdirSync(home, { recursive: true, mode: 0o700 });
    accessSync(home, constants.W_OK);
  } catch (error) {
    throw new UsageError(
      `Cannot write to ${home} (${errnoOf(error)}). Set HELIX_HOME to a folder that you can write to.`,
    );
  }
  return { ...launch, userHome: existsSync(userHome) ? realpathSync(userHome) : userHome, home: realpathSync(home) };
}

export function loadConfig(host: Host): Config {
  const path = join(host.home, "config.json");
  let value: unknown;
  try {
    value = parseJsonc(decodeDocument(readFileSync(path)));
  } catch (error) {
    if (errnoOf(error) === "ENOENT") return {};
    throw new UsageError(`${path} cannot be read as JSON: ${messageOf(error)}`);
  }
  return checkConfig(value, path);
}
