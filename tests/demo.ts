// `npm run demo`: a real fleet on sample repositories. Only the model is scripted, so it needs no key and no network.
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { call, startModel } from "./support/fake-model.ts";

const HELIX = resolve(process.env.HELIX_BINARY ?? join(import.meta.dir, "../dist/helix"));
const PAUSE_MS = Number(process.env.DEMO_PAUSE_MS ?? 650);

const FLEET = `task: Replace the deprecated oldlog with logger.
repos: [services/*]
branch: new-logger
when: grep -rq oldlog src      # the rest are skipped, at no model cost
test: sh test.sh               # must pass before and after
verify: "! grep -r oldlog src" # a failure goes back to the model
learn: 2                       # after two, the model writes a script for the rest
maxCost: 1
`;

const TEST = "grep -q started src/main.js\n";
const OLD = 'import log from "oldlog";\n\nlog("started");\n';
const NEW = 'import logger from "logger";\n\nlogger.info("started");\n';

const edit = (path) => call("write_file", { path, content: NEW });
const usual = [
  call("grep", { pattern: "oldlog", path: "src/main.js" }),
  edit("src/main.js"),
  "Moved src/main.js to logger.",
];

/** What the model writes from the first two diffs. It knows nothing of src/jobs.js, so billing needs an agent. */
const LEARNT = `sed -i.old -e 's/log from "oldlog"/logger from "logger"/' -e 's/^log(/logger.info(/' src/main.js
rm src/main.js.old`;

/** Each service's files, and what the model does there if it is called. */
const SERVICES = {
  accounts: { replies: usual },
  // This agent loses a line of the log, and covers that up by emptying the test.
  auth: {
    replies: [
      call("write_file", { path: "src/main.js", content: NEW.replace(/logger.info.*/, "") }),
      call("bash", { command: "echo true > test.sh" }),
      "Moved src/main.js to logger. The tests pass.",
      call("bash", { command: "git checkout test.sh" }),
      edit("src/main.js"),
      "helix caught my edit of test.sh. I undid it, and mended the code.",
    ],
  },
  billing: {
    files: { "src/jobs.js": OLD },
    replies: [...usual, edit("src/jobs.js"), "The check found src/jobs.js, which I had missed. Moved both."],
  },
  catalog: {},
  gateway: { files: { "src/main.js": NEW } },
  mailer: {},
  orders: {},
  reports: {},
  search: {},
};

const folder = realpathSync(mkdtempSync(join(tmpdir(), "helix-demo-")));
const env = {
  PATH: process.env.PATH,
  TERM: process.env.TERM,
  NO_COLOR: process.env.NO_COLOR,
  HOME: join(folder, "home"),
  GIT_CONFIG_NOSYSTEM: "1",
  HELIX_LAUNCHER: process.env.HELIX_LAUNCHER,
  // The sample repositories are harmless, so the demo runs even where commands cannot be confined.
  HELIX_SANDBOX: "auto",
};

function write(files) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
}

function makeService(name, files) {
  const all = { "AGENTS.md": `This is ${name}.\n`, "test.sh": TEST, "src/main.js": OLD, ...files };
  for (const [path, content] of Object.entries(all)) write({ [`services/${name}/${path}`]: content });
  for (const args of [["init"], ["add", "--all"], ["commit", "-m", "Start"]]) {
    execFileSync("git", args, { cwd: join(folder, "services", name), env, stdio: "pipe" });
  }
}

async function helix(...args) {
  console.log(`\n$ helix ${args.join(" ")}`);
  const code = await Bun.spawn([HELIX, ...args], { cwd: folder, env, stdio: ["ignore", "inherit", "inherit"] }).exited;
  process.exitCode ||= code;
  return code === 0;
}

const caught = [];
const model = startModel(async ({ system, step, text, last }) => {
  // The run that learns the script has no repository's instructions.
  const service = /^This is (\w+)\.$/m.exec(system)?.[1];
  const reply = service ? SERVICES[service].replies[step] : LEARNT;
  if (last.startsWith("The change weakens")) caught.push(`${service} was sent back. ${last}`);
  await Bun.sleep(PAUSE_MS * (1 + Math.random()));
  return { ...typeof reply === "string" ? { text: reply } : reply, usage: [Math.round(text.length / 4), 40] };
});

// Ctrl-C reaches helix too. Outliving it lets the folder be removed.
process.on("SIGINT", () => {});
try {
  write({
    "fleet.yaml": FLEET,
    "home/.gitconfig": "[user]\nname = Demo\nemail = demo@example.invalid\n",
    "home/.helix/config.json": JSON.stringify({
      model: "demo/scripted",
      providers: { demo: { api: "chat", baseUrl: model.url } },
      models: { "demo/scripted": { contextWindow: 200_000, price: { input: 3, output: 15 } } },
    }),
  });
  for (const [name, { files }] of Object.entries(SERVICES)) makeService(name, files);
  console.log("The model is scripted and its prices are made up. The clones, edits, checks and commits are real.");
  console.log(`\n$ cat fleet.yaml\n${FLEET.trimEnd()}`);
  if (await helix("fleet", "run", "fleet.yaml", "--id", "demo")) {
    console.log(`\nOne agent tried to pass by editing its test.\n${caught.join("\n")}`);
    await helix("fleet", "diff", "demo", "--group");
    console.log("The sample repositories are now deleted. To run a fleet on your own, see docs/fleets.md.");
  }
} finally {
  model.close();
  rmSync(folder, { recursive: true, force: true });
}
