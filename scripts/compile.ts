import { mkdirSync, renameSync } from "node:fs";
import { dirname, join } from "node:path";
import { dashboardFiles } from "../lib/api/dashboard-files.ts";
import { BUILT_IN_TOOLS } from "../tools/mod.ts";
import { toolSearch } from "../tools/tool-search.ts";

export const ROOT = dirname(import.meta.dir);

/** The code that a run starts with. The compiler lays it side by side, so that fewer pages are read. */
export const START_ORDER = join(import.meta.dir, "start-order.txt");

export interface Target {
  outfile: string;
  /** The ripgrep to embed. */
  ripgrep: string;
  /** Bytecode instead of machine code: built in seconds, but larger and slower. */
  quick?: boolean;
  /** Makes a binary that can note which of its code it runs, for record-order.ts. */
  recordsOrder?: boolean;
  /** For another platform: its name, and a Bun built for it. */
  cross?: { target: Bun.Build.CompileTarget; executablePath: string };
}

export async function compile({ outfile, ripgrep, quick = false, recordsOrder, cross }: Target): Promise<void> {
  // Built beside its place and then renamed, since a running binary cannot be overwritten.
  const draft = `${outfile}.${process.pid}`;
  mkdirSync(dirname(outfile), { recursive: true });
  await Bun.build({
    entrypoints: [join(ROOT, "main.ts")],
    format: "esm",
    minify: true,
    bytecode: quick,
    // A subsystem that a command does not use then costs it nothing.
    splitting: true,
    compile: {
      ...cross,
      ...!quick && { aot: true, aotRecordOrder: recordsOrder, aotOrder: !recordsOrder && START_ORDER },
      outfile: draft,
      // Otherwise a repository's .env would configure helix, and its bunfig.toml would run code inside it.
      autoloadDotenv: false,
      autoloadBunfig: false,
      execArgv: ["--use-system-ca"],
    },
    plugins: [
      replacing(
        /ripgrep-file\.ts$/,
        `import rgPath from ${JSON.stringify(ripgrep)} with { type: "file" }; export { rgPath };`,
      ),
      replacing(
        /tools\/json-schema\.ts$/,
        // The compiler checks the types of a replacement too.
        `const all: Record<string, Record<string, unknown>> = ${toolSchemas()};
        export const jsonSchemaOf = (tool: string, _input: unknown) => all[tool]!;`,
      ),
      // A package that imports all of zod would have every launch load its 60 translations.
      replacing(/zod\/v4\/locales\/index\.js$/, `export { default as en } from "./en.js";`),
      replacing(/dashboard-files\.ts$/, `export const dashboardFiles = () => ${JSON.stringify(dashboardFiles())};`),
    ],
  });
  renameSync(draft, outfile);
}

function toolSchemas(): string {
  return JSON.stringify(
    Object.fromEntries([...BUILT_IN_TOOLS, toolSearch([])].map((tool) => [tool.name, tool.schema])),
  );
}

function replacing(filter: RegExp, contents: string): Bun.BunPlugin {
  return { name: filter.source, setup: (build) => void build.onLoad({ filter }, () => ({ contents, loader: "ts" })) };
}
