import { readFileSync } from "node:fs";
import { join } from "node:path";

const FOLDER = join(import.meta.dir, "../dashboard");

/** Returns the files of the dashboard. The build calls this, and replaces the module with one that returns the result. */
export function dashboardFiles(): { path: string; type: string; text: string }[] {
  return [
    { path: "/", type: "text/html", text: readFileSync(join(FOLDER, "index.html"), "utf8") },
    { path: "/icon.svg", type: "image/svg+xml", text: readFileSync(join(FOLDER, "icon.svg"), "utf8") },
    { path: "/style.css", type: "text/css", text: bundle("styles/main.css") },
    { path: "/app.js", type: "text/javascript", text: bundle("main.tsx") },
  ];
}

function bundle(entry: string): string {
  const { success, stdout, stderr } = Bun.spawnSync([process.execPath, "build", "--production", entry], {
    cwd: FOLDER,
  });
  if (!success) throw new Error(stderr.toString());
  return stdout.toString();
}
