import { join, relative } from "node:path";
import type { Host } from "../../core/host.ts";
import type { Project } from "../../core/project.ts";
import type { InstructionRow, Manifest } from "../../core/protocol/manifest.ts";
import { estimateTokens } from "../../core/tokens.ts";
import { memoryPath } from "../../project/memory.ts";
import { isInside } from "../../system/paths.ts";
import { findGitRoot } from "../../system/place.ts";
import { cell, formatTokens } from "./format.ts";
import { columns, type Stream } from "./streams.ts";

interface OwnFile {
  title: string;
  path: string;
  text: string;
}

/** Lists the user's persona and memory. The memory is listed even when empty, since nobody could guess its name. */
export function ownFiles(host: Host, { persona, memory, place }: Project): OwnFile[] {
  return [
    ...persona ? [{ title: "persona", path: join(host.home, "persona.md"), text: persona }] : [],
    { title: "memory", path: memoryPath(host, place), text: memory },
  ];
}

/** Draws a manifest as a tree. `withheld` names the variables that commands do not get. */
export function drawManifest(manifest: Manifest, stream: Stream, own: OwnFile[], withheld: string[] = []): string {
  const { workdir, style, promptTokens } = manifest;
  const top = findGitRoot(workdir) ?? workdir;
  const short = (path: string): string => cell(isInside(path, top) ? relative(workdir, path) : path, 200);
  const note = (text = ""): string => stream.paint("dim", cell(text.replaceAll(`${workdir}/`, ""), 200));
  const size = (tokens: number): string => `${formatTokens(tokens)} tokens`;
  const files = (status: InstructionRow["status"]): string[][] =>
    manifest.instructions.filter((row) => row.status === status)
      .map((row) => [short(row.path), ...status === "skipped" ? [] : [size(row.tokens)], note(row.reason)]);
  const named = (rows: Manifest["skills"]): string[][] => rows.map((row) => [cell(row.name), note(short(row.path))]);
  const servers = manifest.mcp.map((row) => {
    return [cell(row.name), row.status, short(row.source), note(row.reason ?? row.command ?? row.url)];
  });
  const hooks = (manifest.hooks ?? []).map(({ event, matcher, status, source, reason, command }) => {
    return [cell(matcher ? `${event} ${matcher}` : event), status, short(source), note(reason ?? command)];
  });
  const sections: [string, string[][]][] = [
    ["Loads, weakest first", files("loaded")],
    ["Waits for the first touch", files("on-demand")],
    ["Skipped", files("skipped")],
    ["Yours", own.map(({ title, path, text }) => [title, size(estimateTokens(text)), note(path)])],
    ["Skills", named(manifest.skills)],
    ["Agents", named(manifest.agents)],
    ["MCP servers", servers],
    ["Hooks", hooks],
    ["Withheld from commands, unless --env names them", withheld.map((name) => [cell(name)])],
    ["Warnings", manifest.warnings.map((warning) => [stream.paint("yellow", cell(warning, 500))])],
  ];
  const lines = sections.filter(([, rows], at) => rows.length || at === 0).flatMap(([title, rows]) => [
    "",
    stream.paint("bold", title),
    ...columns(rows.length ? rows : [["nothing"]]).map((line, at, all) =>
      `${at === all.length - 1 ? "└" : "├"} ${line}`
    ),
  ]);
  return [`${cell(workdir, 300)}: the ${style} style, about ${size(promptTokens)} of system prompt`, ...lines]
    .join("\n");
}
