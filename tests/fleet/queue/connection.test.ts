// Addresses, passwords and TLS.
import { expect } from "bun:test";
import { execFileSync } from "node:child_process";
import { freePort } from "../../support/ports.ts";
import { keyOf, kill, queueScenarios, startCluster } from "../../support/queue.ts";
import { startRedis } from "../../support/redis.ts";
import { call, eventually, said, scenario as withoutRedis, script } from "../../support/world.ts";

const scenario = queueScenarios("connections to a queue");

function textBelow(world, folder) {
  const files = new Bun.Glob("**").scanSync({ cwd: world.path(folder), dot: true });
  return [...files].map((file) => world.read(`${folder}/${file}`)).join("\n");
}

withoutRedis("an unreachable queue is exit 2, and starts nothing", async (world) => {
  world.model();
  const address = `127.0.0.1:${await freePort()}`;
  for (const command of [["worker"], ["fleet", "run", "--task", "go", "--repo", world.repo("a")]]) {
    const { err } = await world.helix([...command, "--queue", `redis://:open sesame@${address}`], { exit: 2 });
    expect(err).toContain(`The queue at redis://${address} cannot be reached`);
    expect(err).not.toContain("sesame");
  }
  expect((await world.helix(["fleet", "list", "--json"])).json().fleets).toEqual([]);
});

withoutRedis("a malformed address is refused without being shown", async (world) => {
  const at = `127.0.0.1:${await freePort()}`;
  const urls = [
    "",
    at,
    `http://${at}`,
    `redis://${at}?password=sesame`,
    `redis://${at}/sesame`,
    `redis://:sesame%@${at}`,
  ];
  for (const url of urls) {
    const { err } = await world.helix(["fleet", "run", "--task", "go", "--repo", ".", `--queue=${url}`], { exit: 2 });
    expect(err).toContain("--queue");
    expect(err).not.toMatch(/sesame|cannot be reached/);
  }
});

scenario("a server that cannot serve as the queue is exit 2, with its reason", async (world) => {
  world.model();
  const redis = await startRedis(world, { password: "right-password" });
  const reasonFor = async (credentials) =>
    (await world.helix(["worker", "--queue", `redis://${credentials}127.0.0.1:${redis.port}`], { exit: 2 })).err;
  expect(await reasonFor("")).toContain("HELIX_QUEUE");
  expect(await reasonFor(":wrong-password@")).toContain("WRONGPASS");
  await redis.call("ACL", "SETUSER", "limited", "on", ">limited-password", "~*", "+@all", "-eval");
  expect(await reasonFor("limited:limited-password@")).toContain("NOPERM");
  await redis.call("CONFIG", "SET", "min-replicas-to-write", "1");
  expect(await reasonFor(":right-password@")).toContain("NOREPLICAS");
});

scenario("a fleet that took its queue from HELIX_QUEUE remembers the address", async (world) => {
  const cluster = await startCluster(world, ["a"]);
  const fleet = ["fleet", "run", "--id", "f", "--task", "go", "--branch", "stamp", "--repo", world.path("repos/a")];
  const submitter = world.start(fleet, { env: { HELIX_QUEUE: cluster.redis.url } });
  await said(submitter, "Fleet f");
  await kill(submitter);
  cluster.worker("one");
  await cluster.finish(cluster.resume());
});

for (const password of ["p@ss/w0rd-9f3a", "sesame"]) {
  scenario(`no secret is printed, stored, sent to Redis or seen by a command (password ${password})`, async (world) => {
    const look = () => call("bash", { command: `env; ps -ww -o args -p ${worker.pid}` });
    const cluster = await startCluster(world, ["a"], script(look, "Seen."), {
      password,
      args: ["--appendonly", "yes"],
    });
    const { redis, model } = cluster;
    const worker = cluster.worker("one", [], { env: { REDIS_URL: redis.url, REDIS_PASSWORD: password } });
    const submitter = cluster.submit([], { env: { LAB_KEY: keyOf("submitter") } });
    await cluster.report(submitter);
    const [seen] = model.requests[1].results;
    expect(seen).toContain(`worker --queue redis://127.0.0.1:${redis.port}`);

    // The append-only file has all that was ever written to Redis.
    const written = () => textBelow(world, `redis-${redis.port}`);
    await eventually(() => written().includes("Seen."));
    const everything = [seen, worker.err, submitter.out, submitter.err, written()];
    everything.push(textBelow(world, "home"), textBelow(world, "workers"));
    for (const secret of [password, encodeURIComponent(password), keyOf("")]) {
      expect(everything.map((text) => text.includes(secret)), secret).not.toContain(true);
    }
    expect((await world.helix(["fleet", "clean", "f"], { exit: 2 })).err).toContain("helix stores no password");
    await world.helix(["fleet", "clean", "f"], { env: { HELIX_QUEUE: redis.url } });
  });
}

scenario(
  "rediss:// trusts a private authority only through NODE_EXTRA_CA_CERTS, and checks the name",
  async (world) => {
    const [key, cert] = [world.path("tls.key"), world.path("tls.crt")];
    const request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 1 -subj /CN=queue";
    const names = ["-addext", "subjectAltName=IP:127.0.0.1"];
    execFileSync("openssl", [...request.split(" "), ...names, "-keyout", key, "-out", cert], { stdio: "pipe" });
    const port = await freePort();
    const args = ["--tls-port", `${port}`, "--tls-cert-file", cert, "--tls-key-file", key, "--tls-auth-clients", "no"];
    const cluster = await startCluster(world, ["a"], undefined, { args, password: "tls-password" });
    const queue = (host) => ["--queue", `rediss://:tls-password@${host}:${port}`];
    cluster.redis.url = queue("127.0.0.1")[1];
    const env = { NODE_EXTRA_CA_CERTS: cert };

    expect((await world.helix(["worker", ...queue("127.0.0.1")], { exit: 2 })).err).toContain("NODE_EXTRA_CA_CERTS");
    expect((await world.helix(["worker", ...queue("localhost")], { exit: 2, env })).err).toContain("localhost");
    cluster.worker("one", [], { env });
    await cluster.finish(cluster.submit([], { env }));
  },
  { skip: Bun.which("openssl") ? undefined : "openssl is not on PATH" },
);
