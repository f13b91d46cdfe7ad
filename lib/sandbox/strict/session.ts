// This folder is the strict sandbox: the files, variables and hosts that a run gets, and the namespaces that enforce it.
// A session holds those namespaces. The agents and MCP servers of one run that have the same limits share it.
import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { Env, Host } from "../../core/host.ts";
import type { Policy } from "../../core/policy.ts";
import { type Namespaces, startNamespaces } from "../../system/namespaces.ts";
import { makeRealFolder } from "../../system/real-files.ts";
import { attempt } from "../../util/errors.ts";
import { orAbort } from "../../util/waiting.ts";
import { commandPrograms } from "../command-programs.ts";
import { TempFolder } from "../temp-folder.ts";
import { FileView } from "./file-view.ts";
import { copyGitSettings } from "./git-settings.ts";
import { CACHE_LINKS, strictEnv } from "./variables.ts";

const shared = new Map<string, StrictSession>();

/** Returns what two policies must have in common to share a session. Each top-level run has an output folder of its own. */
export function sessionKey({ place, write, strict, network }: Policy): string {
  return JSON.stringify([place.root, place.gitDirs, write.folders, strict, network]);
}

export class StrictSession {
  readonly temp: TempFolder;
  /** helix's own tool caches. */
  readonly cache: string;
  /** Each is told when the proxy refuses a connection. The session ends when the last is gone. */
  readonly #users = new Set<(message: string) => void>();
  #view?: FileView;
  #namespaces?: Promise<Namespaces>;

  private constructor(private readonly host: Host, private readonly policy: Policy) {
    this.temp = new TempFolder(host, policy.keepBackground);
    this.cache = join(host.home, "cache");
  }

  /** Joins the session for this policy. Nothing starts until its first command. */
  static join(host: Host, policy: Policy, onRefusal: (message: string) => void): StrictSession {
    const create = (): StrictSession => new StrictSession(host, policy);
    const session = policy.strict.outputDir ? shared.getOrInsertComputed(sessionKey(policy), create) : create();
    session.#users.add(onRefusal);
    return session;
  }

  leave(onRefusal: (message: string) => void): void {
    if (!this.#users.delete(onRefusal) || this.#users.size) return;
    shared.delete(sessionKey(this.policy));
    this.#namespaces?.then((namespaces) => namespaces.close(), () => {});
    this.temp.close();
  }

  get view(): FileView {
    const { host, policy, temp, cache } = this;
    return this.#view ??= new FileView(host, policy, { temp: temp.path, cache, programs: commandPrograms(host).paths });
  }

  get env(): Env {
    return strictEnv(this.policy, this.cache);
  }

  /** Returns the process whose namespaces a command is to join. They are started again if they have ended. */
  async enter(outlivesHelix: boolean, signal?: AbortSignal): Promise<number> {
    if (!this.#users.size) throw new Error("The sandbox has been closed.");
    if (!this.#namespaces) {
      this.#namespaces = this.#start();
      this.#namespaces.then(({ ended }) => ended).catch(() => {}).finally(() => this.#namespaces = undefined);
    }
    const namespaces = await (signal ? orAbort(this.#namespaces, signal) : this.#namespaces);
    if (outlivesHelix) namespaces.keep();
    return namespaces.init;
  }

  async #start(): Promise<Namespaces> {
    const { host, policy: { strict, network }, temp } = this;
    // A folder has to exist before it can be mounted.
    for (const folder of [this.cache, strict.outputDir]) if (folder) mkdirSync(folder, { recursive: true });
    for (const name of Object.values(CACHE_LINKS)) {
      attempt(() => makeRealFolder(join(this.cache, name)));
    }
    const [{ NetworkProxy }] = await Promise.all([import("./proxy.ts"), copyGitSettings(host, this.policy, temp.path)]);
    const proxy = new NetworkProxy(network ? strict.hosts : [], host.env, (message) => {
      for (const tell of this.#users) tell(message);
    });
    try {
      const relays = await proxy.listen(temp.path);
      const namespaces = await startNamespaces(host, this.view.mounts, relays);
      for (const { socket } of relays) rmSync(socket);
      namespaces.ended.finally(() => proxy.close());
      return namespaces;
    } catch (error) {
      proxy.close();
      throw error;
    }
  }
}
