import { openHost } from "../../config/load.ts";
import { isUrl } from "../../git/clone.ts";
import { listProjects, register, unregister } from "../../project/registry.ts";
import { resolveTyped } from "../../system/paths.ts";
import { realDirectory } from "../../system/place.ts";
import type { Invocation } from "../arguments.ts";
import { cell } from "../terminal/format.ts";
import { columns } from "../terminal/streams.ts";

export function add(invocation: Invocation): number {
  const host = openHost(invocation.launch);
  const [name = "", address = ""] = invocation.operands.map((operand) => operand.trim());
  const source = isUrl(address) ? address : realDirectory(resolveTyped(address, host.cwd, host.userHome));
  register(host, { name, source, description: invocation.text("description") ?? "" });
  const { out } = invocation.terminal;
  if (invocation.has("json")) out.json(listProjects(host).find((project) => project.name === name));
  else out.line(`Registered ${name}. Use it with --project ${name}.`);
  return 0;
}

export function list(invocation: Invocation): number {
  const projects = listProjects(openHost(invocation.launch));
  const { out, err } = invocation.terminal;
  if (invocation.has("json")) out.json({ projects });
  else if (!projects.length) err.line("No project is registered. Add one: helix project add NAME PATH_OR_URL");
  else {
    const rows = projects.map(({ name, path, repository, checkedOut, description }) => [
      name,
      cell(repository ?? path, 200),
      checkedOut ? "" : repository ? "not cloned yet" : "missing",
      cell(description),
    ]);
    out.line(columns(rows).join("\n"));
  }
  return 0;
}

export function remove(invocation: Invocation): number {
  const name = invocation.operands[0]!;
  unregister(openHost(invocation.launch), name);
  const { out } = invocation.terminal;
  if (invocation.has("json")) out.json({ removed: name });
  else out.line(`Removed ${name}. Its files stay.`);
  return 0;
}
