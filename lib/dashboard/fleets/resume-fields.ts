// What a resume or a retry asks for: new limits, and the commands that may need mending.
import { setupOf } from "../../fleet/job/planned.ts";
import type { JobReport, Report } from "../../fleet/protocol/report.ts";
import type { ServerInfo } from "../../service/server-info.ts";
import type { Field } from "../ui/field.ts";
import {
  ACCEPT_FIELD,
  limitFields,
  SETUP_FIELD,
  storedCommandField,
  TEST_FIELD,
  VERIFY_FIELD,
} from "../ui/limit-fields.ts";

type Step = "when" | "setup" | "script" | "test" | "verify";

/** Each command, with the codes of the failures for which it is asked about. */
const STEPS: [step: Step, field: Field, codes?: string[]][] = [
  ["when", { name: "when", label: "When command", kind: "command" }, ["when_failed"]],
  ["setup", SETUP_FIELD, ["setup_failed", "bad_build_file"]],
  ["script", { name: "script", label: "Script", kind: "command" }, ["script_failed"]],
  ["test", TEST_FIELD, ["base_failed", "test_failed", "no_test", "bad_build_file"]],
  ["verify", VERIFY_FIELD],
];

/** A resume of the `whole` fleet starts from the fleet's commands, and a retry from those that its jobs have. */
export function resumeFields(
  report: Report,
  jobs: JobReport[],
  server: ServerInfo | undefined,
  whole: boolean,
): Field[] {
  const { settings, usage } = report;
  const codes = [report, ...jobs].map(({ error }) => error?.code);
  const commands = STEPS.filter(([, , own]) => !own || own.some((code) => codes.includes(code))).map(
    ([step, field]) => {
      const stored = new Set(
        (whole ? [settings] : jobs.map(({ own }) => ({ ...settings, ...own }))).map((steps) =>
          (step === "setup" ? setupOf(steps)?.run : steps[step]) || undefined
        ),
      );
      return stored.size > 1
        ? { ...field, placeholder: "Each job keeps its own" }
        : storedCommandField(field, ...stored);
    },
  );
  const accept = codes.includes("checks_weakened") ? [ACCEPT_FIELD] : [];
  return [...limitFields(server, settings, usage, codes), ...commands, ...accept];
}

/** Returns the fields that say how many of a fleet's queued jobs may go. */
export function rolloutFields({ waiting, jobs }: Report): Field[] {
  if (waiting?.reason === "canary") {
    return [{ name: "canary", label: "Let the rest go, even if the canary fails", kind: "checkbox", checkedValue: 0 }];
  }
  if (!jobs.some(({ status }) => status === "queued")) return [];
  return [{ name: "limit", label: "Jobs to take up", kind: "count", placeholder: "All" }];
}
