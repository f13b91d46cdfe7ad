// Writes docs/fleet.schema.json, which editors use to check and complete fleet files. Run it after changing a key.
import { join } from "node:path";
import * as z from "zod";
import { fleetFile } from "../lib/fleet/plan/file.ts";

export function fleetSchema(): object {
  return { title: "helix fleet file", ...z.toJSONSchema(fleetFile, { target: "draft-7", io: "input" }) };
}

if (import.meta.main) {
  await Bun.write(join(import.meta.dir, "../docs/fleet.schema.json"), `${JSON.stringify(fleetSchema(), null, 2)}\n`);
}
