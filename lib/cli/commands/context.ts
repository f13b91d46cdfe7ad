import { BUNDLED_AGENTS } from "../../../bundle/mod.ts";
import { preview } from "../../runtime/preview.ts";
import { writeFile } from "../../system/files.ts";
import type { Invocation } from "../arguments.ts";
import { cancellation } from "../cancellation.ts";
import { openRuntime } from "../open-runtime.ts";
import { specFrom } from "../settings.ts";
import { drawManifest, ownFiles } from "../terminal/manifest-view.ts";
import { sanitize } from "../terminal/streams.ts";

export async function context(invocation: Invocation): Promise<number> {
  invocation.exclusive("json", "prompt");
  const { out, err } = invocation.terminal;
  const runtime = openRuntime(invocation);
  const signal = cancellation(invocation);
  const spec = await specFrom(invocation, runtime, signal);
  const { manifest, system, problems, project, policy } = await preview(runtime, spec, signal);
  // The manifest names these files, so they must be there to read.
  for (const { bundled, name, path } of project.agents) if (bundled) writeFile(path, BUNDLED_AGENTS[name]!);

  const { withheld } = policy.variables;
  if (invocation.has("json")) out.json({ ...manifest, withheld });
  else if (invocation.has("prompt")) out.writeForeign(`${system}\n`);
  else out.line(drawManifest(manifest, out, ownFiles(runtime.host, project), withheld));

  const lost = invocation.has("check") ? problems.filter((problem) => problem.lost) : [];
  for (const { message } of lost) err.line(`helix: ${sanitize(message)}`);
  return lost.length ? 1 : 0;
}
