// What a strict run's commands can reach.
import { expect, test } from "bun:test";
import { once } from "node:events";
import { createServer } from "node:http";
import { parseHostRule } from "../../lib/core/host-rules.ts";
import { LANDLOCK } from "../support/mcp.ts";
import { bash, needs, playStrict, site, STRICT, strictScenario } from "../support/strict.ts";
import { call, calls, eventually } from "../support/world.ts";

const curl = (args) => bash(`curl -sS --fail-with-body -m 30 ${args}`);
const withCurl = { skip: needs("curl") };
/** Answers one connection with the file `page`, and returns once it listens. */
const listen = (port) =>
  bash(`perl -MIO::Socket::INET -e '$s = IO::Socket::INET->new(Listen => 1, LocalAddr => "127.0.0.1:${port}") or die;
    exit if fork; print { $s->accept } qx(cat page)'`);

test("a host rule is read as URLs spell it, or refused", () => {
  expect(["Example.COM.", "*.bücher.test:8080", "::1", "[0::1]:81", "10.0.0.5"].map(parseHostRule)).toEqual([
    { host: "example.com", ports: [80, 443] },
    { host: "*.xn--bcher-kva.test", ports: [8080] },
    { host: "[::1]", ports: [80, 443] },
    { host: "[::1]", ports: [81] },
    { host: "10.0.0.5", ports: [80, 443] },
  ]);
  const wrong = [
    "*",
    "*.",
    "a.*.test",
    "https://a.test",
    "a.test/x",
    "a.test:0",
    "a.test:70000",
    "me@a.test",
    "*.1.2",
    "a,b",
  ];
  expect(wrong.filter(parseHostRule)).toEqual([]);
});

strictScenario("only an allowed address is reached, and the model and the user learn of a refusal", async (w) => {
  const [allowed, other, local] = [site(w), site(w), site(w, undefined, "127.0.0.1")];
  const { results, err } = await playStrict(w, [
    curl(allowed.url),
    curl(`--proxytunnel ${allowed.url}`),
    bash(`curl -s --proxytunnel ${other.url} >/dev/null; true`),
    curl(`${allowed.url} ${other.url}`),
    curl(`--noproxy '' http://localhost:${local.port}`),
    curl(`--noproxy '*' ${other.url} ${local.url}`),
  ], ["--allow-net", allowed.address, "--allow-net", `localhost:${local.port}`]);
  expect(results.slice(0, 2)).toEqual(["PAGE", "PAGE"]);
  for (const told of [results[2], results[3], err]) expect(told).toContain(`--allow-net ${other.address}`);
  expect(results[4]).toContain("local address");
  expect(results[5]).toContain("loopback of its own");
  expect([allowed, other, local].map(({ seen }) => seen.length)).toEqual([3, 0, 0]);
}, withCurl);

strictScenario("large bodies pass whole in both directions, many at once", async (w) => {
  const echo = async (request) => new Response(await request.bytes());
  const [far, near] = [site(w, echo), site(w, echo, "127.0.0.1")];
  const ways = [far.url, `--proxytunnel ${far.url}`, `-H 'Transfer-Encoding: chunked' ${far.url}`, near.url];
  const sends = [...ways, ...ways].map((way, n) => `curl -sS --data-binary @sent -o got${n} ${way} &`).join("\n");
  const command =
    `head -c 8000000 /dev/urandom > sent\n${sends}\nwait; for got in got*; do cmp sent $got; done; ls got* | wc -l`;
  const { last } = await playStrict(w, [bash(command)], ["--allow-net", far.address, "--allow-net", near.address]);
  expect(last).toBe("8");
}, withCurl);

strictScenario("allowed names go through the user's proxy, whose password commands never see", async (w) => {
  const seen = [];
  const note = ({ url, headers }) => seen.push(`${url} ${headers["proxy-authorization"]}`);
  const proxy = createServer((request, response) => (note(request), response.end("PROXIED")))
    .on("connect", (request, socket) => {
      note(request);
      if (request.url.startsWith("denied")) return socket.write("HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\n\r\n");
      socket.write("HTTP/1.1 200 OK\r\n\r\n");
      socket.once("data", () => socket.end("HTTP/1.1 200 OK\r\n\r\nTUNNELLED"));
    });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  w.defer(() => proxy.close());
  const address = `http://me:p%40ss@127.0.0.1:${proxy.address().port}`;
  const { results } = await playStrict(
    w,
    [
      curl("http://a.pkg.invalid/x?y"),
      curl("--proxytunnel http://b.pkg.invalid"),
      curl("--proxytunnel http://denied.pkg.invalid"),
      curl("http://pkg.invalid http://a.pkg.invalid:81 http://apkg.invalid"),
      bash("env"),
    ],
    ["--allow-net", "*.pkg.invalid"],
    { env: { http_proxy: address, HTTPS_PROXY: address } },
  );
  expect(results.slice(0, 3)).toEqual(["PROXIED", "TUNNELLED", expect.stringContaining("502")]);
  expect(seen).toEqual(
    ["http://a.pkg.invalid/x?y", "b.pkg.invalid:80", "denied.pkg.invalid:80"].map((url) =>
      `${url} Basic ${btoa("me:p@ss")}`
    ),
  );
  expect(results[4]).not.toContain("p%40ss");
}, withCurl);

strictScenario("the machine's Unix sockets are out of reach", async (w) => {
  let connections = 0;
  w.write({ "shown/x": "" });
  // Before Landlock 9, a socket in a folder that the run may read stays open.
  const paths = [w.path("daemon.sock"), ...LANDLOCK >= 9 ? [w.path("shown/daemon.sock")] : []];
  for (const unix of paths) {
    const server = Bun.listen({ unix, socket: { open: (socket) => void (connections++, socket.end()), data() {} } });
    w.defer(() => server.stop(true));
  }
  const tries = paths.map((path) => curl(`--unix-socket ${path} http://localhost`));
  await playStrict(w, tries, ["--read-dir", w.path("shown")]);
  expect(connections).toBe(0);
  await w.play([calls(...tries)], ["--sandbox", "off"]);
  expect(connections).toBe(paths.length);
}, withCurl);

strictScenario("a sub-agent in the same place shares the run's loopback, and another run has its own", async (w) => {
  const { port } = site(w, undefined, "127.0.0.1");
  w.write({ "app/page": "OURS", "other/page": "THEIRS" });
  const heard = {};
  const connect = calls(bash(`cat < /dev/tcp/127.0.0.1/${port}`));
  const model = w.model(async ({ step, task, last }) => {
    const name = /TASK-(\w+)/.exec(task)[1];
    if (name === "child") return step ? (heard.child = last, "done") : connect;
    if (!step) return calls(listen(port));
    if (step > 1) return (heard[name] = last, "done");
    await eventually(() => model.requests.filter((request) => request.step === 1).length >= 2);
    return name === "first" ? call("spawn_agent", { task: "TASK-child" }) : connect;
  });
  await Promise.all([
    w.helix(["run", "TASK-first", ...STRICT]),
    w.helix(["run", "TASK-second", ...STRICT], { cwd: "other" }),
  ]);
  expect(heard).toMatchObject({ child: "OURS", second: "THEIRS" });
}, { skip: needs("perl") });

strictScenario("--no-network closes allowed hosts too", async (w) => {
  const allowed = site(w);
  await playStrict(w, [curl(allowed.url)], ["--allow-net", allowed.address, "--no-network"]);
  expect(allowed.seen).toEqual([]);
}, { skip: withCurl.skip || LANDLOCK < 4 && "needs Landlock 4" });

strictScenario("a broken request or reply fails alone, and the run goes on", async (w) => {
  const replies = {
    status: "HTTP/1.1 042 Odd\r\n\r\n",
    cut: "HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\npart",
    upgrade: "HTTP/1.1 101 Switching\r\nConnection: upgrade\r\nUpgrade: x\r\n\r\n",
    noise: "\0\x01noise",
    nothing: "",
  };
  const data = (socket, bytes) => void socket.end(replies[/^GET \/(\w+)/.exec(bytes.toString())[1]]);
  const broken = Bun.listen({ hostname: "127.0.0.2", port: 0, socket: { data } });
  w.defer(() => broken.stop(true));
  const good = site(w);
  const requests = ["noise", "GET / HTTP/1.1\\r\\nHost: x", "CONNECT : HTTP/1.1", `CONNECT ${good.address} HTTP/1.1`];
  // A socket's path is limited to 108 bytes, and $TMPDIR is not.
  w.write({ [`${"long".repeat(30)}/x`]: "" });
  const { results } = await playStrict(
    w,
    [
      ...Object.keys(replies).map((name) => curl(`http://127.0.0.2:${broken.port}/${name}`)),
      ...requests.map((text) => bash(`printf '${text}\\r\\n\\r\\n' > /dev/tcp/127.0.0.1/\${http_proxy##*:}`)),
      curl(good.url),
    ],
    ["--allow-net", good.address, "--allow-net", `127.0.0.2:${broken.port}`],
    { env: { TMPDIR: w.path("long".repeat(30)) } },
  );
  for (const result of results.slice(0, 5)) expect(result).toMatch(/\[exit code (18|22|52|56)\]/);
  expect(results.at(-1)).toBe("PAGE");
}, withCurl);
