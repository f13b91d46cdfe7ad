import { UsageError } from "../core/errors.ts";
import { narrowSettings, narrowStored, resumeSettings } from "../core/narrow-settings.ts";
import type { Place, RunSpec } from "../core/protocol/spec.ts";
import { type RequestSettings, toSettings } from "../core/request.ts";
import { checksBeyond, requireShell } from "../core/shell-access.ts";
import { type RunSettings, SETTING_ROWS } from "../core/settings.ts";
import { listProjects, placeOfProject } from "../project/registry.ts";
import type { Runtime } from "../runtime/runtime.ts";
import { DenyRules } from "../sandbox/deny.ts";
import { notFound } from "../store/folders.ts";
import { readState } from "../store/runs.ts";
import { isGranted, isInside, realPath, resolveTyped } from "../system/paths.ts";
import { placeAround, placeHeldTo } from "../system/place.ts";
import { attempt, messageOf } from "../util/errors.ts";
import type { PermissionLevel, Permissions } from "./permissions.ts";
import { coversRepo, parseRepoPattern } from "./repo-patterns.ts";
import type { PlaceRequest } from "./requests.ts";

/** How a server limits stored work that it goes on with. */
export interface ResumeLimits {
  /** The client's changes that are stored. One that the server has cut down is not, and is left to `limit`. */
  changes: RunSettings;
  /** Applies the server's limits. They bound the work that it does, and are not stored. */
  limit(stored: RunSettings): RunSettings;
}

/** Holds clients to what the server was started with. A request may narrow that, and never widen it. */
export class Scope {
  readonly base: RunSpec;

  constructor(private readonly runtime: Runtime, base: RunSpec, readonly permissions: Permissions) {
    this.base = runtime.withMode(base);
  }

  /** Returns the same scope in another directory. It is for a client that is the user's own, such as an editor. */
  at(workdir: string): Scope {
    return new Scope(this.runtime, { ...this.base, place: placeAround(workdir) }, this.permissions);
  }

  /** The directories in which clients may name a place. */
  get folders(): string[] {
    return [this.base.place.workdir, ...this.base.addDirs ?? []];
  }

  /** Throws unless the server was started with this level's flag or a higher one. `field` is what asked for it. */
  requirePermission(level: PermissionLevel, field: string): void {
    if (this.permissions[level]) return;
    throw new UsageError(`${field}: The server was not started with --allow-${level}.`, "forbidden");
  }

  /** Whether an `--allow-repo` matches this URL, or every URL that this pattern matches. */
  admitsRepo(urlOrPattern: string): boolean {
    const asked = parseRepoPattern(urlOrPattern);
    return Boolean(asked && this.permissions.repos.some((allowed) => coversRepo(parseRepoPattern(allowed)!, asked)));
  }

  /** Returns the spec of the run that a client asks for. Throws if the server may not start it. */
  async specFor(request: PlaceRequest & RequestSettings, signal: AbortSignal): Promise<RunSpec> {
    const { place, auto } = await this.#placeFor(request, signal);
    const settings = this.settingsFor(toSettings(request), [place.workdir]);
    await this.requireAllowed({ test: request.test, verify: request.verify }, settings);
    return { ...settings, place, auto };
  }

  settingsFor(wanted: RunSettings, workdirs: string[]): RunSettings {
    // Links are followed first, so that one inside an allowed folder cannot lead out of it.
    const readDirs = wanted.readDirs?.map((folder) =>
      realPath(resolveTyped(folder, this.base.place.workdir, this.runtime.host.userHome))
    );
    return withoutEnclosingDirs(narrowSettings(this.base, { ...wanted, readDirs }), workdirs);
  }

  limitsForResume(changes: RunSettings, workdirs: string[]): ResumeLimits {
    const allowed = narrowSettings(this.base, changes);
    const kept: Record<string, unknown> = {};
    const cutDown: Record<string, unknown> = {};
    for (const [key, { resume: onlyTightens }] of SETTING_ROWS) {
      if (changes[key] === undefined) continue;
      if (onlyTightens || Bun.deepEquals(allowed[key], changes[key])) kept[key] = changes[key];
      else cutDown[key] = allowed[key];
    }
    return {
      changes: kept,
      limit: (stored) => withoutEnclosingDirs(narrowStored(this.base, { ...stored, ...cutDown }), workdirs),
    };
  }

  /** Throws if the server may not go on with this stored run. */
  async limitsForRun(id: string, changes: RunSettings): Promise<ResumeLimits> {
    const state = readState(this.runtime.host, id);
    if (!state) throw notFound("run", id);
    const { spec, place } = state;
    // Sub-agents and jobs are refused later, with a message that names what to resume instead.
    if (!spec.fleet && !spec.parent) this.requireInside("run", place.workdir, true);
    const limits = this.limitsForResume(changes, [place.workdir]);
    const settings = limits.limit(resumeSettings(spec, limits.changes));
    await this.requireAllowed({ test: settings.test, verify: settings.verify }, settings);
    return limits;
  }

  /** Holds a request's commands to these tools and deny rules. The server's own `--test` and `--verify` are exempt. */
  async requireAllowed(asked: Record<string, string | undefined>, settings: RunSettings = this.base): Promise<void> {
    const { host, config } = this.runtime;
    const commands = { ...asked, ...checksBeyond(this.base, asked) };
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
    const { folders } = this;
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
    { project, workdir }: PlaceRequest,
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

/** An `--add-dir` that holds a run's own directory only lets clients name that directory, and is not opened to the run. */
function withoutEnclosingDirs(settings: RunSettings, workdirs: string[]): RunSettings {
  const addDirs = settings.addDirs?.filter((folder) => !workdirs.some((workdir) => isInside(workdir, folder)));
  return { ...settings, addDirs };
}
