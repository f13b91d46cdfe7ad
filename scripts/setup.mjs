// Installs and builds whatever is missing or stale. It runs on plain Node, and writes only to stderr.
import { spawnSync } from "node:child_process";
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const root = fileURLToPath(new URL("..", import.meta.url));

function changedAt(path) {
  const stats = statSync(join(root, path), { throwIfNoEntry: false });
  if (!stats?.isDirectory()) return stats?.mtimeMs ?? 0;
  return Math.max(stats.mtimeMs, ...readdirSync(join(root, path)).map((name) => changedAt(join(path, name))));
}

function npm(...args) {
  // During a global install npm hands that setting down, and these commands are about this folder.
  const env = {
    ...process.env,
    npm_config_global: "false",
    npm_config_location: "project",
    npm_config_dry_run: "false",
  };
  const { status } = spawnSync("npm", args, { cwd: root, env, stdio: ["ignore", 2, 2] });
  if (status !== 0) process.exit(status ?? 1);
}

if (changedAt("node_modules/.package-lock.json") < changedAt("package-lock.json")) npm("ci", "--include=dev");
const sources = [
  "main.ts",
  "lib",
  "tools",
  "bundle",
  "scripts/compile.ts",
  "scripts/start-order.txt",
  "package.json",
  "package-lock.json",
];
if (changedAt("dist/helix") < Math.max(...sources.map(changedAt))) npm("run", "--silent", "build");
