// Tells whether a home folder holds credentials, for a run that would have it in its root.
import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Host } from "../../core/host.ts";
import { listFolder } from "../../system/files.ts";
import { isDirectory, isInside } from "../../system/paths.ts";
import { findSettings, readSettings } from "./package-settings.ts";

const USUAL = [
  ...[".ssh", ".aws", ".azure", ".kube", ".gnupg/private-keys-v1.d", ".password-store", ".local/share/keyrings"],
  ...[".git-credentials", ".config/git/credentials", ".netrc", ".pypirc", ".pgpass", ".vault-token"],
  ...[".docker/config.json", ".config/gh/hosts.yml", ".config/glab-cli", ".config/gcloud", ".gem/credentials"],
  ...[".cargo/credentials", ".cargo/credentials.toml", ".terraform.d/credentials.tfrc.json"],
];

/** Returns the first file or folder in this home that holds credentials. */
export function credentialsInHome(userHome: string, { env }: Host): string | undefined {
  // A CI job often has a list of known hosts, and no key.
  const isUsed = (path: string): boolean =>
    isDirectory(path) ? listFolder(path).some(({ name }) => !name.startsWith("known_hosts")) : existsSync(path);
  return USUAL.map((name) => join(userHome, name)).find(isUsed) ??
    findSettings({ userHome, env }).find((file) =>
      isInside(file.path, userHome) &&
      readSettings(file, { hasVariable: () => true, omits: () => false }).removed.length
    )?.path;
}
