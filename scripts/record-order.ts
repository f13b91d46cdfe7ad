// Renews start-order.txt from one short run. An old one still applies, so this is needed only before a release.
import { rgPath } from "@vscode/ripgrep";
import { Lab, succeed } from "./bench/lab.ts";
import type { Answer } from "./bench/mock.ts";
import { compile, START_ORDER } from "./compile.ts";

using lab = new Lab();
const outfile = lab.path("helix");
await compile({ outfile, ripgrep: rgPath, recordsOrder: true });
// The first run unpacks the launcher, which later ones do not.
for (const env of [undefined, { BUN_AOT_ORDER_OUT: START_ORDER }]) {
  const steps: Answer[] = [{ calls: [["read_file", { path: "a.txt" }]] }, { calls: [["bash", { command: "true" }]] }];
  lab.mock.answer = () => steps.shift() ?? "done";
  await succeed(lab.start([outfile, "run", "Say done.", "--events"], "app", env));
}
