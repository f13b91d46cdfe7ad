// The parts of the machine that every run may read, and those of them that it may not.
import { accessSync, constants, lstatSync } from "node:fs";
import { join } from "node:path";
import { listFolder } from "../../system/files.ts";
import { isInside } from "../../system/paths.ts";
import { attempt } from "../../util/errors.ts";
import { Cached } from "../../util/cached.ts";

export const SYSTEM_FOLDERS = [
  ...["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/etc", "/sys"],
  ...["/nix/store", "/gnu/store", "/var/lib/dpkg", "/var/lib/ca-certificates", "/var/lib/gems", "/var/lib/texmf"],
];
/** Container images keep their projects here. */
export const SOURCE_FOLDERS = ["/usr/src", "/usr/local/src"];
/** Many tools use these whatever `$TMPDIR` says. */
export const TEMP_FOLDERS = ["/tmp", "/dev/shm"];
export const DEVICES = ["null", "zero", "full", "random", "urandom", "tty"].map((name) => `/dev/${name}`);

/** This is often a link out of /etc. */
export const RESOLVER_SETTINGS = "/etc/resolv.conf";
/** The files and sockets of the daemons that look up hosts and users. */
export const NAME_SERVICES = [
  "/run/systemd/resolve",
  "/run/systemd/userdb",
  "/run/nscd",
  "/var/lib/sss/pipes/nss",
  "/var/lib/sss/mc",
];

const privateFiles = new Cached<string[]>();

/** Returns what /etc keeps from other users and this one could read, such as passwords and host keys for root. */
export function privateSystemFiles(): string[] {
  const below = (folder: string): string[] =>
    listFolder(folder).filter((entry) => !entry.isSymbolicLink()).flatMap((entry) => {
      const path = join(folder, entry.name);
      const isPublic = (attempt(() => lstatSync(path).mode) ?? 0o004) & 0o004;
      if (isPublic) return entry.isDirectory() ? below(path) : [];
      return attempt(() => (accessSync(path, entry.isDirectory() ? constants.X_OK : constants.R_OK), [path])) ?? [];
    });
  return privateFiles.get("/etc", () => below("/etc"));
}

export function isSystem(path: string): boolean {
  return SYSTEM_FOLDERS.some((folder) => isInside(path, folder));
}
