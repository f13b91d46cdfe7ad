// This folder holds an agent to its policy: what its commands and file tools may read, write and reach.
// `Sandbox` decides, `SandboxedShell` runs commands under it, and the boundary applies it to tool calls.
import { PROXY_VARIABLES } from "../core/host-rules.ts";
import type { Env, Host } from "../core/host.ts";
import type { Policy } from "../core/policy.ts";
import { launcherOf } from "../system/launcher.ts";
import { isGranted, isInside } from "../system/paths.ts";
import type { ProcessOptions } from "../system/process.ts";
import { type Access, grantedFolders } from "./files/access.ts";
import { withoutLocations } from "./home/variables.ts";
import { explainRefusal, withheldFrom } from "./refusals.ts";
import { secretFiles, secretTest } from "./secret-files.ts";
import { Session } from "./session.ts";
import { TempFolder } from "./temp-folder.ts";

/** A command that tries a thousand hosts must not fill the model's context. */
const MAX_REFUSALS = 10;

/** What one agent may read, write and reach. File tools ask it, and the kernel holds commands to it. */
export class Sandbox {
  /** There is none where the policy limits no files. */
  readonly #session?: Session;
  readonly #temp: TempFolder;
  readonly #refusals = new Set<string>();
  readonly #noteRefusal = (message: string): void => {
    if (this.#refusals.size < MAX_REFUSALS) this.#refusals.add(message);
  };
  #env?: Env;

  constructor(readonly host: Host, readonly policy: Policy) {
    if (!policy.read.anywhere) this.#session = Session.join(host, policy, this.#noteRefusal);
    this.#temp = this.#session?.temp ?? new TempFolder(host, policy.keepBackground);
  }

  /** The run's `$TMPDIR`. */
  get tempDir(): string {
    return this.#temp.path;
  }

  /** The ways in which commands are less confined, or more hindered, than the user would expect. */
  get warnings(): string[] {
    const { host, policy: { network, isolated } } = this;
    const landlock = this.#session && launcherOf(host).landlock;
    const holderOf = (paths: string[]): string | undefined =>
      grantedFolders(this.policy).find((folder) => paths.some((path) => isInside(path, folder)));
    const holdsHelix = landlock && holderOf([host.home, ...secretFiles(host)]);
    const holdsHome = landlock && holderOf([host.userHome]);
    return [
      !isolated && network.tcp && network.hosts.length > 0 &&
      "--allow-net has no effect without --sandbox strict, so commands can reach any host.",
      landlock === 0 &&
      "Commands are not confined, since Landlock is not available here: they can read and write all that you can. " +
        "File tools still stay in the project.",
      landlock === 1 &&
      "This kernel has Landlock's first version, under which commands cannot rename a file into another folder, " +
        "so git mv and rustc fail. --sandbox off allows such renames, and so does Linux 5.19.",
      holdsHome && `${holdsHome} holds your home folder, so commands can use all that is in it.`,
      holdsHelix && !this.#session?.backend.mounts &&
      `${holdsHelix} holds HELIX_HOME or a file that it links to, so commands cannot be kept out of helix's own files.`,
    ].filter((warning) => typeof warning === "string");
  }

  /** Tells whether the sandbox lets a real path be read. helix's secrets and the deny rules are checked apart. */
  mayRead(real: string): boolean {
    return this.#accessTo(real) !== "hidden";
  }

  mayWrite(real: string): boolean {
    return !secretTest(this.host)(real) && this.#accessTo(real) === "write" && !this.holdsLogin(real);
  }

  /** Tells whether this is a git configuration with a login that is withheld. Replacing it would uncover it. */
  holdsLogin(real: string): boolean {
    return real.endsWith("/config") && Boolean(this.#session?.withheldLogins.some(({ path }) => path === real));
  }

  /** Returns what a file tool that was refused this path should know besides, as a sentence with a space before it. */
  adviceOn(real: string): string {
    return isInside(real, "/tmp") ? " Commands and file tools share $TMPDIR, but not /tmp." : "";
  }

  /** Returns how to start a program of the project's or the model's. */
  processOptions(): ProcessOptions {
    const { policy, policy: { place, network } } = this;
    const session = this.#session;
    this.#env ??= {
      ...session ? withoutLocations(policy) : policy.env,
      ...policy.isolated && PROXY_VARIABLES,
      TMPDIR: this.tempDir,
      PWD: place.workdir,
    };
    return {
      cwd: place.workdir,
      env: this.#env,
      confinement: async (outlivesHelix, signal) =>
        await session?.enter(outlivesHelix, signal) ?? { noNetwork: !network.tcp },
    };
  }

  /** Returns how to start one of the user's own hooks. An isolated run's are confined, as they often run its tools. */
  userProcessOptions(): ProcessOptions {
    const { place, variables, isolated } = this.policy;
    return isolated ? this.processOptions() : { cwd: place.workdir, env: variables.user };
  }

  /** Returns an explanation if a command's output looks like a refusal by the sandbox. */
  explain(output: string): string | undefined {
    return explainRefusal(output, this.host, this.policy, this.#session);
  }

  /** Takes note of the withheld variables that a command uses, since the shell expands them to nothing in silence. */
  noteVariablesOf(command: string): void {
    const refusal = withheldFrom(command, this.policy);
    if (refusal) this.#noteRefusal(refusal);
  }

  /** Returns a message for each host and variable that was refused since the last call. */
  takeRefusals(): string[] {
    const refusals = [...this.#refusals];
    this.#refusals.clear();
    return refusals;
  }

  close(): void {
    if (this.#session) this.#session.leave(this.#noteRefusal);
    else this.#temp.close();
  }

  #accessTo(real: string): Access {
    // The granted folders come first, since listing the rest looks at the machine and makes a temporary folder.
    if (!this.#session || isGranted(real, grantedFolders(this.policy), this.host.home)) return "write";
    return this.#session.files.of(real);
  }
}
