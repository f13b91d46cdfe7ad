// A fleet that looks like real work, for the manual's picture: most jobs make one change, and a few do not.
import { makeRepos, nameIn } from "./fleet.ts";
import { call } from "./world.ts";

const NAMES = [
  "accounts addresses alerts analytics audit auth billing cart catalog checkout coupons delivery email exports feeds",
  "fraud gateway images imports inventory invoices ledger loyalty media notifications orders payments pricing",
  "profiles ratings refunds reports returns reviews search sessions shipping support tax webhooks",
].join(" ").split(" ");

const filesOf = (name) => ({
  "package.json": `${
    JSON.stringify({ name, private: true, dependencies: { express: "^5.1.0", oldlog: "^1.8.2" } }, null, 2)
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

const CHANGE = `sed -i 's/"oldlog": "^1.8.2"/"newlog": "^3.0.0"/' package.json
sed -i 's/{ logger } from "oldlog"/{ log } from "newlog"/
s/logger.info(.*/log.info("listening", { port: process.env.PORT });/' src/server.js`;
const WITH_CONFIG = `${CHANGE}; echo '{ "redact": ["card"] }' > newlog.json`;

const COMMANDS = {
  billing: WITH_CONFIG,
  payments: WITH_CONFIG,
  refunds: WITH_CONFIG,
  auth: `${CHANGE}; sed -i 's/"express": "^5.1.0"/"express": "^4.21.0"/' package.json`,
  search: `${CHANGE}; sed -i '/routes/d' src/server.js`,
};

/** Runs the fleet "new-logger" to its end. */
export async function runShowcase(w) {
  for (const name of NAMES) makeRepos(w, [name], { files: filesOf(name) });
  w.model((request) => ({
    usage: [9400, 310],
    ...request.step
      ? { text: "Replaced `oldlog` with `newlog` in `package.json` and `src/server.js`." }
      : call("bash", { command: COMMANDS[nameIn(request)] ?? CHANGE }),
  }));
  await w.helix([
    ...[
      "fleet",
      "run",
      "--id",
      "new-logger",
      "--repo",
      "src/*",
      "--verify",
      "! grep -r oldlog package.json src",
      "--max-cost",
      "5",
    ],
    ...["--when", "! grep -qE 'images|media|feeds' package.json"],
    ...["--task", "Replace the deprecated oldlog package with newlog, and log structured fields."],
  ], { cwd: "." });
}
