import { readFileSync } from "node:fs";
import { join } from "node:path";

/** Builds the dashboard's files. The binary holds the result in place of this module. */
export function dashboardFiles(): { path: string; type: string; text: string }[] {
  const folder = join(import.meta.dir, "../dashboard");
  const script = Bun.spawnSync([process.execPath, "build", "--minify", join(folder, "main.ts")]);
  if (!script.success) throw new Error(script.stderr.toString());
  return [
    { path: "/", type: "text/html", text: readFileSync(join(folder, "index.html"), "utf8") },
    { path: "/style.css", type: "text/css", text: readFileSync(join(folder, "style.css"), "utf8") },
    { path: "/icon.svg", type: "image/svg+xml", text: readFileSync(join(folder, "icon.svg"), "utf8") },
    { path: "/app.js", type: "text/javascript", text: script.stdout.toString() },
  ];
}
