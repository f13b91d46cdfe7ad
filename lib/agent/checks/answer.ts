// This folder has a file for each check that an answer is held to.
import type { Work } from "../../core/check.ts";
import type { Finish } from "../../core/protocol/message.ts";
import type { Agent } from "../agent.ts";

/** An agent's answer, with the work behind it. */
export interface Answer extends Work {
  agent: Agent;
  text: string;
  finish: Finish;
}
