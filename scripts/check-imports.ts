// Checks that imports point down the list of layers, and that no files import each other in a circle, types included.
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { ROOT } from "./compile.ts";

/** Folders on one row do not import each other. */
const LAYERS = [
  ["main.ts"],
  ["lib/cli/"],
  ["lib/api/", "lib/acp/", "lib/mcp-server/", "lib/dashboard/"],
  ["lib/service/"],
  ["lib/fleet/commands/"],
  ["lib/fleet/reconcile.ts"],
  ["lib/fleet/admit.ts", "lib/fleet/outage.ts", "lib/fleet/report/"],
  ["lib/fleet/actions/"],
  ["lib/fleet/pulls/"],
  ["lib/fleet/context.ts"],
  ["lib/fleet/workers.ts"],
  ["lib/fleet/queue/"],
  ["lib/fleet/work/"],
  ["lib/fleet/plan/"],
  ["lib/fleet/log.ts", "lib/fleet/repos/"],
  ["lib/fleet/job/"],
  ["lib/fleet/protocol/"],
  ["lib/runtime/"],
  ["lib/snapshot/"],
  ["lib/agent/", "lib/models/", "lib/forge/", "lib/project/", "lib/mcp/", "lib/store/", "tools/"],
  ["lib/proof/"],
  ["lib/sandbox/", "lib/git/"],
  ["lib/system/", "lib/config/", "bundle/"],
  ["lib/core/", "package.json"],
  ["lib/util/"],
];

/** Packages, and the files that may import them. Core and util do no I/O. */
const PACKAGE_USERS: [packages: RegExp, files: RegExp][] = [
  [/^@modelcontextprotocol\//, /^lib\/mcp(-server)?\//],
  [/^@agentclientprotocol\//, /^lib\/acp\//],
  [/^@ai-sdk\//, /^lib\/models\//],
  [/^(bullmq|ioredis)/, /^lib\/fleet\/queue\//],
  [/^node:/, /^(?!lib\/(core|util)\/)/],
];

interface Import {
  specifier: string;
  /** The imported file, if it is one of the project's. */
  target?: string;
}

function importsOf(root: string, file: string): Import[] {
  const pattern = /\b(?:(?:import|export) (?:type )?(?:\{[^}]*\}|\* as \w+|\*|\w+) from |import ?\(?)"([^"]+)"/g;
  return [...readFileSync(join(root, file), "utf8").matchAll(pattern)].map(([, specifier = ""]) => ({
    specifier,
    target: specifier.startsWith(".") ? join(dirname(file), specifier) : undefined,
  }));
}

function layerOf(path: string): { row: number; folder?: string } {
  return {
    row: LAYERS.findIndex((row) => row.some((folder) => path.startsWith(folder))),
    folder: LAYERS.flat().find((folder) => path.startsWith(folder)),
  };
}

function isAllowed(file: string, { specifier, target }: Import): boolean {
  if (!target) return PACKAGE_USERS.every(([packages, files]) => !packages.test(specifier) || files.test(file));
  const [from, to] = [layerOf(file), layerOf(target)];
  return from.row >= 0 && (to.folder === from.folder || to.row > from.row);
}

function findCircles(graph: Map<string, Import[]>): string[][] {
  const circles: string[][] = [];
  const visited = new Set<string>();
  const visit = (file: string, path: string[]): void => {
    if (path.includes(file)) circles.push([...path.slice(path.indexOf(file)), file]);
    if (visited.has(file)) return;
    visited.add(file);
    for (const { target } of graph.get(file) ?? []) if (target) visit(target, [...path, file]);
  };
  for (const file of graph.keys()) visit(file, []);
  return circles;
}

const root = process.argv[2] ?? ROOT;
const files = ["main.ts", ...new Bun.Glob("{lib,tools,bundle}/**/*.{ts,tsx}").scanSync(root)].sort();
const graph = new Map(files.map((file) => [file, importsOf(root, file)]));
const faults = [
  ...[...graph].flatMap(([file, imports]) =>
    imports.filter((entry) => !isAllowed(file, entry)).map(({ specifier }) => `${file} may not import ${specifier}`)
  ),
  ...findCircles(graph).map((circle) => `These import each other: ${circle.join(" → ")}`),
];
console.log(faults.join("\n") || `Imports point down, with no circle, in all ${files.length} files.`);
process.exit(faults.length ? 1 : 0);
