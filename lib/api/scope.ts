import { UsageError } from "../core/errors.ts";
import { narrowSettings, narrowStored } from "../core/narrow-settings.ts";
import type { Place, RunSpec } from "../core/protocol/spec.ts";
import { requireShell } from "../core/request.ts";
import type { RunSettings } from "../core/settings.ts";
import { listProjects, placeOfProject } from "../project/registry.ts";
import type { Runtime } from "../runtime/runtime.ts";
import { DenyRules } from "../sandbox/deny.ts";
import { isGranted, isInside, realPath, resolveTyped } from "../system/paths.ts";
import { placeAround, placeHeldTo } from "../system/place.ts";
import { attempt, messageOf } from "../util/errors.ts";

/** What the server was started with. A request may narrow it, and never widen it. */
export class Scope {
  constructor(private readonly runtime: Runtime, readonly base: RunSpec, readonly allowPush: boolean) {}

  async specFor(
    where: { project?: string; workdir?: string },
    wanted: RunSettings,
    signal: AbortSignal,
  ): Promise<RunSpec> {
    const { place, auto } = await this.#placeFor(where, signal);
    const settings = this.settingsFor(wanted, [place.workdir]);
    await this.requireAllowed({ verify: wanted.verify }, settings);
    return { ...settings, place, auto };
  }

  /** An `--add-dir` that holds the run's own directory is there to be named, and is not opened to it whole. */
  settingsFor(wanted: RunSettings, workdirs: string[]): RunSettings {
    const { place: _, auto: __, ...base } = this.base;
    const settings = narrowSettings(base, wanted);
    return {
      ...settings,
      addDirs: settings.addDirs?.filter((folder) => !workdirs.some((workdir) => isInside(workdir, folder))),
    };
  }

  /** For work that may have been started elsewhere with wider flags, each of which must now be replaced. */
  settingsForResume(
    { place: _, ...stored }: RunSettings & { place?: Place },
    changes: RunSettings,
    workdirs: string[],
  ): RunSettings {
    const settings = narrowStored(this.base, { ...stored, ...changes });
    const addDirs = settings.addDirs?.filter((folder) => !workdirs.some((workdir) => isInside(workdir, folder)));
    return {
      ...settings,
      addDirs,
      sandbox: settings.sandbox ?? "auto",
      trust: settings.trust ?? false,
      keepBackground: settings.keepBackground ?? false,
    };
  }

  /** Holds a request's commands to these tools and deny rules. The server's own `--verify` is exempt. */
  async requireAllowed(asked: Record<string, string | undefined>, settings: RunSettings = this.base): Promise<void> {
    const { host, config } = this.runtime;
    const commands = asked.verify === this.base.verify ? { ...asked, verify: undefined } : asked;
    const deny = [...config.permissions?.deny ?? [], ...settings.deny ?? []];
    requireShell({ ...settings, deny }, commands);
    const { workdir } = this.base.place;
    for (const [key, command] of Object.entries(commands)) {
      if (!command) continue;
      await new DenyRules(deny, [workdir], host.userHome).checkCommand(command, workdir).catch((error) => {
        throw new UsageError(`${key}: ${messageOf(error)}`, "forbidden");
      });
    }
  }

  /** Throws unless the path is in the server's folders or, with `orRegistered`, is a registered project's. */
  requireInside(field: string, path: string, orRegistered = false): string {
    const { host } = this.runtime;
    const folders = [this.base.place.workdir, ...this.base.addDirs ?? []];
    const real = attempt(() => realPath(resolveTyped(path, folders[0]!, host.userHome))) ?? "";
    const inside = isGranted(real, folders, host.home);
    if (inside || orRegistered && listProjects(host).some((project) => project.path === real)) return real;
    throw new UsageError(
      `${field}: Name a registered project, or a directory in ${folders.join(" or ")}.`,
      "forbidden",
    );
  }

  /** A run may write to the whole repository around it, unless the server was given only a part of that. */
  #placeAt(workdir: string): Place {
    const place = placeAround(workdir);
    const given = [this.base.place.root, ...this.base.addDirs ?? []];
    return given.some((folder) => isInside(place.root, folder)) ? place : placeHeldTo(workdir);
  }

  async #placeFor(
    { project, workdir }: { project?: string; workdir?: string },
    signal: AbortSignal,
  ): Promise<Pick<RunSpec, "place" | "auto">> {
    const { runtime, base } = this;
    try {
      if (project && project !== "auto") {
        if (workdir) throw new UsageError("It cannot be used together with workdir.");
        return { place: await placeOfProject(runtime.git(runtime.host.home, signal), project) };
      }
      const place = workdir ? this.#placeAt(this.requireInside("workdir", workdir)) : base.place;
      return { place, auto: project === "auto" || base.auto };
    } catch (error) {
      if (error instanceof UsageError && error.code === "forbidden") throw error;
      throw new UsageError(`${project && project !== "auto" ? "project" : "workdir"}: ${messageOf(error)}`);
    }
  }
}
