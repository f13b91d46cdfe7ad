// What the stored-format fixtures share with the script that makes them.
import { byTask, call, calls, never } from "./world.ts";

/** Logs, trust and memory hold real paths, so a fixture is made and opened at the same one. */
export const FIXTURE_ROOT = "/var/tmp/helix-fixture";

/** Held while the folder is in use, so that two runs of the tests take turns. */
export const LOCK_PORT = 24_816;

export const inFixture = { cwd: `${FIXTURE_ROOT}/app`, env: { HELIX_HOME: `${FIXTURE_ROOT}/state` } };

/** Before the crash, the slow child and the second repository get no answer. */
export function fixtureScript(crashed) {
  const slow = (answer) => crashed ? answer : never();
  return byTask({
    FINISHED: [
      { reasoning: "A thought.", ...call("read_file", { path: "AGENTS.md" }) },
      "first answer",
      "second answer",
    ],
    PARENT: [calls(["spawn_agent", { task: "QUICK" }], ["spawn_agent", { task: "SLOW", isolated: true }]), "both done"],
    QUICK: ["quick done"],
    SLOW: [call("bash", { command: "echo once >> made" }), slow("slow done")],
    FLEET: [
      call("bash", { command: "echo once >> made" }),
      (request) => request.system.includes("RULE-TWO") ? slow("job done") : "job done",
    ],
  });
}
