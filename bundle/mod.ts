// This folder holds the text that is built into the binary: the bundled agents, the pieces of the system prompt, and
// the file that `helix init` writes.
import explore from "./agents/explore.md" with { type: "text" };
import orchestrator from "./agents/orchestrator.md" with { type: "text" };
import prime from "./agents/prime.md" with { type: "text" };
import reviewer from "./agents/reviewer.md" with { type: "text" };
import worker from "./agents/worker.md" with { type: "text" };
import harness from "./prompts/harness.md" with { type: "text" };
import index from "./prompts/index.md" with { type: "text" };
import judge from "./prompts/judge.md" with { type: "text" };
import persona from "./prompts/persona.md" with { type: "text" };
import project from "./prompts/project.md" with { type: "text" };
import summary from "./prompts/summary.md" with { type: "text" };
import starter from "./starter.md" with { type: "text" };

export const BUNDLED_AGENTS: Record<string, string> = { orchestrator, prime, worker, explore, reviewer };

export const PROMPTS = { persona, harness, project, index, summary, judge };

/** The file that `helix init` writes. It is only a skeleton, since generated instructions make agents do worse. */
export const STARTER: string = starter;
