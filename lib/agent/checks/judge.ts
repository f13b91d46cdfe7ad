import type { Check } from "../../core/check.ts";

export const judge: Check = {
  name: "judge",
  code: "judge_rejected",
  advice: "Mend what it names, as far as that fits the task, then answer again.",
  tries: 3,
  async fault({ verdict: getVerdict }) {
    const verdict = await getVerdict();
    return verdict?.pass === false ? `A reviewer has read the change, and refused it: ${verdict.reason}` : undefined;
  },
};
