// The registry of named projects. Each is a file of its own, so that concurrent writers cannot lose each other's work.
import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { UsageError } from "../core/errors.ts";
import { FORMAT, ID_PATTERN } from "../core/format.ts";
import type { Host } from "../core/host.ts";
import type { ProjectListing } from "../core/protocol/manifest.ts";
import type { Place } from "../core/protocol/spec.ts";
import { withoutCredentials } from "../core/secrets.ts";
import { cloneOnce, isUrl } from "../git/clone.ts";
import type { Git } from "../git/git.ts";
import { createOnce, listFolder, readDocument, writeFile } from "../system/files.ts";
import { nameFor } from "../system/paths.ts";
import { placeAround } from "../system/place.ts";
import { attempt } from "../util/errors.ts";
import { unknownAmong } from "../util/suggest.ts";

export interface Registered {
  name: string;
  /** A real path, or a git URL. */
  source: string;
  description: string;
}

function recordOf(host: Host, name: string): string {
  return join(host.home, "projects", `${name}.json`);
}

function registeredNames(host: Host): string[] {
  return listFolder(join(host.home, "projects")).flatMap(({ name }) => name.endsWith(".json") ? name.slice(0, -5) : []);
}

export function register(host: Host, project: Registered): void {
  const { name, source } = project;
  if (!ID_PATTERN.test(name) || name === "auto") {
    throw new UsageError(
      `"${name}" cannot be a project's name: use letters, digits, ".", "_" and "-", and not "auto".`,
    );
  }
  const path = recordOf(host, name);
  const record = `${JSON.stringify({ v: FORMAT, ...project })}\n`;
  if (!createOnce(path, record)) {
    const taken = requireProject(host, name).source;
    if (taken !== source) {
      throw new UsageError(
        `"${name}" already names ${withoutCredentials(taken)}. Remove it first: helix project remove ${name}`,
      );
    }
  }
  if (project.description) writeFile(path, record);
}

/** Removes a project from the registry. A clone that helix made of it stays, since it may hold work. */
export function unregister(host: Host, name: string): void {
  if (!registeredNames(host).includes(name)) throw unknownProject(host, name);
  rmSync(recordOf(host, name), { force: true });
}

export function findProject(host: Host, name: string): Registered | undefined {
  const path = recordOf(host, name);
  if (!ID_PATTERN.test(name) || !existsSync(path)) return undefined;
  const record = attempt(() => JSON.parse(readDocument(path)));
  if (record?.v > FORMAT) throw new UsageError(`${path} was written by a newer helix. Upgrade helix to use it.`);
  if (typeof record?.source === "string") {
    return { name, source: record.source, description: String(record.description ?? "") };
  }
  // Another process may have removed it meanwhile.
  if (existsSync(path)) throw new UsageError(`${path} is damaged. Remove the project and add it again.`);
}

function requireProject(host: Host, name: string): Registered {
  const project = findProject(host, name);
  if (!project) throw unknownProject(host, name);
  return project;
}

function unknownProject(host: Host, name: string): UsageError {
  return new UsageError(unknownAmong("project", name, registeredNames(host)), "not_found");
}

export function pathOf(host: Host, { name, source }: Registered): string {
  return isUrl(source) ? join(host.home, "checkouts", nameFor(source), name) : source;
}

export function listProjects(host: Host): ProjectListing[] {
  return registeredNames(host).flatMap((name) => attempt(() => findProject(host, name)) ?? []).map((project) => {
    const { name, source, description } = project;
    const path = pathOf(host, project);
    return {
      name,
      path,
      repository: isUrl(source) ? withoutCredentials(source) : null,
      description,
      checkedOut: existsSync(path),
    };
  });
}

/** Returns a project's place. One that was registered by URL is cloned on its first use. */
export async function placeOfProject(git: Git, name: string): Promise<Place> {
  const project = requireProject(git.host, name);
  const path = pathOf(git.host, project);
  if (isUrl(project.source)) await cloneOnce(git, project.source, path);
  return placeAround(path);
}
