// The three conventions for finding instruction files, as data.
import type { ContextStyle } from "../core/settings.ts";

export interface Style {
  /** In each directory the first usable one wins. */
  names: string[];
  /** The walk upwards ends here if the working directory is below it, else at `/`. */
  top: "/" | "git root" | "home";
  /**
   * If true, every directory's file loads, with the user file, rules, local and nested files. If false, only the
   * nearest.
   */
  layered: boolean;
  maxFileBytes: number;
  layout: "tags" | "headings" | "sections";
  /** The name of the file that `helix init` writes. */
  starter: string;
}

export const LOCAL_FILE = "CLAUDE.local.md";
export const WARN_FILE_BYTES = 50 * 1024;

export const STYLES: Record<ContextStyle, Style> = {
  helix: {
    names: [
      "AGENTS.override.md",
      "AGENTS.md",
      "AGENTS.MD",
      "CLAUDE.md",
      "CLAUDE.MD",
      ".claude/CLAUDE.md",
      ".werbos.md",
    ],
    top: "/",
    layered: true,
    maxFileBytes: 256 * 1024,
    layout: "tags",
    starter: "AGENTS.md",
  },
  mewbo: {
    names: ["CLAUDE.md", ".claude/CLAUDE.md", "AGENTS.md"],
    top: "git root",
    layered: true,
    maxFileBytes: 256 * 1024,
    layout: "headings",
    starter: "AGENTS.md",
  },
  werbos: {
    names: [".werbos.md"],
    top: "home",
    layered: false,
    maxFileBytes: 50 * 1024,
    layout: "sections",
    starter: ".werbos.md",
  },
};
