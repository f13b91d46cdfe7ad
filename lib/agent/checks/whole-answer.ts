import type { Check } from "../../core/check.ts";
import type { Answer } from "./answer.ts";

export const wholeAnswer: Check<Answer> = {
  name: "cut",
  code: "truncated",
  advice: "Give it again, whole and shorter.",
  tries: 3,
  fault: ({ finish }) => finish === "length" ? "The answer was cut off by the model's output limit." : undefined,
};
