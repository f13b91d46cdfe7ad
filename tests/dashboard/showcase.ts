// A fleet that looks like real work, for the manual's picture. A learnt script does most jobs, agents do the odd ones,
// and their pull requests on Gitea are at every stage.
import { nameIn, runFleet } from "../support/fleet.ts";
import { call } from "../support/world.ts";

const NAMES = [
  "accounts addresses alerts analytics audit auth billing cart catalog checkout coupons delivery email exports feeds",
  "fraud gateway images inventory invoices ledger media orders payments pricing refunds reports search shipping tax",
].join(" ").split(" ");

const VERSIONS = { cart: "^1.6.0", ledger: "^1.6.0", tax: "~1.2.5" };

const filesOf = (name) => ({
  "AGENTS.md": `This is ${name}.`,
  // The script knows nothing of this file, so these jobs fail their check and go to an agent.
  ...name in COMMANDS && { "src/logging.js": `export { redact } from "oldlog";\n` },
  "test/run.sh": "grep -q listen src/server.js\n",
  "test/server.test.js": `test("it logs its port", () => {\n  expect(start().log).toContain("listening on 80");\n});\n`,
  "package.json": `${
    JSON.stringify(
      { name, private: true, dependencies: { express: "^5.1.0", oldlog: VERSIONS[name] ?? "^1.8.2" } },
      null,
      2,
    )
  }\n`,
  "src/server.js": `import express from "express";
import { logger } from "oldlog";
import { routes } from "./routes.js";

const app = express();
app.use("/${name}", routes);

app.listen(process.env.PORT, () => {
  logger.info("listening on " + process.env.PORT);
});
`,
});

const CHANGE = `sed -i 's/"oldlog": ".*"/"newlog": "^3.0.0"/' package.json
sed -i 's/{ logger } from "oldlog"/{ log } from "newlog"/
s/logger.info(.*/log.info("listening", { port: process.env.PORT });/' src/server.js`;
const THOROUGH = `${CHANGE}; sed -i s/oldlog/newlog/ src/logging.js`;

const COMMANDS = {
  billing: THOROUGH,
  payments: THOROUGH,
  refunds: THOROUGH,
  auth: `${THOROUGH}; sed -i 's/"express": "^5.1.0"/"express": "^4.21.0"/' package.json`,
  search: `${THOROUGH}; sed -i 's/listening on 80/listening/' test/server.test.js`,
};

/** Runs the fleet "new-logger" on a forge's organisation, until about half of its pull requests are merged. */
export async function runShowcase(w, org) {
  for (const name of NAMES) await org.createRepo(name, { files: filesOf(name) });
  w.model((request) => {
    const name = nameIn(request);
    const answer = { text: name ? "Replaced `oldlog` with `newlog`, and the check passes." : CHANGE };
    return {
      usage: [9400, 310],
      ...name && !request.step ? call("bash", { command: COMMANDS[name] ?? CHANGE }) : answer,
    };
  }, { config: org.config });
  await runFleet(w, {
    task: "Replace the deprecated oldlog package with newlog, and log structured fields.",
    repos: [org.url("*")],
    branch: "new-logger",
    when: "! grep -qE 'images|media' package.json",
    test: "sh test/run.sh",
    verify: "! grep -r oldlog package.json src",
    learn: 2,
    pr: true,
    maxCost: 5,
  }, { flags: ["--id", "new-logger"] });

  const opened = NAMES.filter((name) => !["images", "media"].includes(name));
  const [unchecked, unreviewed] = [["cart", "tax"], ["auth", "search", "billing", "payments", "refunds"]];
  for (const name of opened) {
    const { head } = await org.settle(name, 1);
    await org.check(name, head, name === "search" ? "failed" : unchecked.includes(name) ? "pending" : "passed");
    if (!unreviewed.includes(name)) await org.review(name, 1, "approved");
  }
  const approved = opened.filter((name) => ![...unchecked, ...unreviewed].includes(name));
  await w.helix(["fleet", "merge", "new-logger", ...approved.slice(0, 12).flatMap((name) => ["--job", name])]);
  await w.helix(["fleet", "status", "new-logger", "--refresh"]);
  await w.helix([
    "fleet",
    "review",
    "new-logger",
    ...["billing", "payments", "refunds"].flatMap((name) => ["--job", name]),
  ]);
}
