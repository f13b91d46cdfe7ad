import type { Check } from "../../core/check.ts";
import { onAnswer } from "../hooks.ts";
import type { Answer } from "./answer.ts";

export const stopHooks: Check<Answer> = {
  name: "stop",
  code: "hook_blocked",
  advice: "Do what it asks, then answer again.",
  tries: 3,
  async fault({ agent, text }) {
    const objection = await onAnswer(agent, text);
    return objection ? `A hook refused the answer: ${objection}` : undefined;
  },
};
