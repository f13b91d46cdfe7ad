// What the commands of a confined run share: their files, their home, their `$TMPDIR` and their namespaces.
// The agents and MCP servers of one run that have the same limits are in one session.
import { mkdirSync, rmSync } from "node:fs";
import type { Host } from "../core/host.ts";
import type { Policy } from "../core/policy.ts";
import { type Mount, type Namespaces, startNamespaces } from "../system/namespaces.ts";
import { linksOnTheWay, realPaths, statOf } from "../system/paths.ts";
import type { Confinement } from "../system/process.ts";
import { orAbort } from "../util/waiting.ts";
import { type Backend, backendFor } from "./backend.ts";
import { commandPrograms } from "./command-programs.ts";
import { type Access, FileAccess, type Link } from "./files/access.ts";
import { rulesAlone, rulesWithMounts } from "./files/landlock.ts";
import { mountsFor } from "./files/mounts.ts";
import { NAME_SERVICES } from "./files/system.ts";
import { cleanCopyOf, type LoggedIn, wasReplaced, withheldLogins } from "./git-logins.ts";
import { cacheFolder } from "./home/caches.ts";
import type { PrivateHome } from "./home/private-home.ts";
import { TempFolder } from "./temp-folder.ts";

type Listener = (refusal: string) => void;

/** All that is the same for every command. It is worked out for the first. */
interface Prepared {
  confinement: Confinement;
  /** What namespaces are to show, where the machine has them. */
  shown?: { entries: Map<string, Access>; links: Link[] };
}

/** Programs know the sockets of daemons by this name. */
const USUAL_LINKS = ["/var/run"];

const shared = new Map<string, Session>();

/** Returns what two policies must have in common to share a session. Each top-level run has an output folder of its own. */
export function sessionKey({ place, read, write, variables, network, isolated }: Policy): string {
  return JSON.stringify([place.root, place.gitDirs, read, write.folders, variables.named, network, isolated]);
}

export class Session {
  readonly temp: TempFolder;
  /** It is there once a command has started. */
  home?: PrivateHome;
  /** Each is told when the proxy refuses a connection. The session ends when the last is gone. */
  readonly #users = new Set<Listener>();
  #files?: FileAccess;
  #withheldLogins?: LoggedIn[];
  #prepared?: Promise<Prepared>;
  #namespaces?: Promise<Namespaces>;

  private constructor(private readonly host: Host, private readonly policy: Policy) {
    this.temp = new TempFolder(host, policy.keepBackground);
  }

  /** Joins the session for this policy. Nothing starts until its first command. */
  static join(host: Host, policy: Policy, onRefusal: Listener): Session {
    const create = (): Session => new Session(host, policy);
    const session = policy.read.outputDir ? shared.getOrInsertComputed(sessionKey(policy), create) : create();
    session.#users.add(onRefusal);
    return session;
  }

  leave(onRefusal: Listener): void {
    if (!this.#users.delete(onRefusal) || this.#users.size) return;
    shared.delete(sessionKey(this.policy));
    this.#closeNamespaces();
    this.temp.close();
  }

  get backend(): Backend {
    return backendFor(this.host, this.policy);
  }

  get files(): FileAccess {
    const { host, policy, temp } = this;
    return this.#files ??= new FileAccess(host, policy, {
      temp: temp.path,
      cache: cacheFolder(host),
      programs: commandPrograms(host).paths,
      sharesTemp: !this.backend.mounts,
    });
  }

  /** The checkout's git configuration files whose credentials the run must not get. */
  get withheldLogins(): LoggedIn[] {
    return this.#withheldLogins ??= withheldLogins(this.policy);
  }

  /** Returns what confines a command. Namespaces are started again if they have ended, or no longer cover a login. */
  async enter(outlivesHelix: boolean, signal = new AbortController().signal): Promise<Confinement> {
    this.#prepared ??= this.#prepare().catch((error) => {
      this.#prepared = undefined;
      throw error;
    });
    const { confinement, shown } = await orAbort(this.#prepared, signal);
    if (!this.#users.size) throw new Error("The sandbox has been closed.");
    if (!shown) return confinement;
    if (this.withheldLogins.some(wasReplaced)) {
      this.#closeNamespaces();
      this.#withheldLogins = undefined;
    }
    if (!this.#namespaces) {
      const copies = this.withheldLogins.map((config) => cleanCopyOf(this.host, config));
      const mounts = mountsFor(shown.entries, shown.links, this.policy.isolated, copies);
      const started = this.policy.isolated ? this.#startIsolated(mounts) : startNamespaces(this.host, mounts, []);
      this.#namespaces = started;
      started.then(({ ended }) => ended).catch(() => {}).finally(() => {
        if (this.#namespaces === started) this.#namespaces = undefined;
      });
    }
    const namespaces = await orAbort(this.#namespaces, signal);
    if (outlivesHelix) namespaces.keep();
    return { ...confinement, namespaces: { holder: namespaces.holder, isolated: this.policy.isolated } };
  }

  #closeNamespaces(): void {
    this.#namespaces?.then((namespaces) => namespaces.close(), () => {});
    this.#namespaces = undefined;
  }

  async #prepare(): Promise<Prepared> {
    const { host, policy, backend, files, temp } = this;
    const { read, network, isolated } = policy;
    // Only what exists can be allowed.
    for (const folder of [cacheFolder(host), read.outputDir]) if (folder) mkdirSync(folder, { recursive: true });
    const { makePrivateHome } = await import("./home/private-home.ts");
    const home = this.home = await makePrivateHome(host, policy, files, temp.path);
    const confinement = { env: home.env, noNetwork: !network.tcp };
    if (!backend.limitsFiles) return { confinement };

    const entries = new Map(files.entries);
    for (const path of realPaths([...home.readable, ...backend.mounts ? [] : home.cleanSettings])) {
      if (!entries.has(path)) entries.set(path, "read");
    }
    const named = read.paths.filter((path) => statOf(path)?.isSocket());
    const sockets = [...named, ...realPaths([...home.sockets, ...isolated ? [] : NAME_SERVICES])];
    if (!backend.mounts) return { confinement: { ...confinement, files: rulesAlone(entries, files.shared, sockets) } };
    const links = [...files.links, ...[...home.readable, ...USUAL_LINKS].flatMap(linksOnTheWay), ...home.links];
    return { confinement: { ...confinement, files: rulesWithMounts(entries, sockets) }, shown: { entries, links } };
  }

  async #startIsolated(mounts: Mount[]): Promise<Namespaces> {
    const { host, policy: { network }, temp } = this;
    const { NetworkProxy } = await import("./proxy.ts");
    const proxy = new NetworkProxy(network.tcp ? network.hosts : [], host.env, (message) => {
      for (const tell of this.#users) tell(message);
    });
    try {
      const relays = await proxy.listen(temp.path);
      const namespaces = await startNamespaces(host, mounts, relays);
      for (const { socket } of relays) rmSync(socket);
      namespaces.ended.finally(() => proxy.close());
      return namespaces;
    } catch (error) {
      proxy.close();
      throw error;
    }
  }
}
