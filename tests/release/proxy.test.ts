import { expect } from "bun:test";
import { execFileSync } from "node:child_process";
import { createServer } from "node:http";
import { connect } from "node:net";
import * as tls from "node:tls";
import { scenario } from "../support/world.ts";

async function listening(w, server) {
  await new Promise((ready) => server.listen(0, "127.0.0.1", ready));
  w.defer(() => void server.close());
  return server.address().port;
}

function splice(socket, port) {
  const onward = connect(port, "127.0.0.1");
  socket.on("error", () => onward.destroy()).pipe(onward).on("error", () => socket.destroy()).pipe(socket);
}

scenario(
  "helix goes through HTTPS_PROXY, trusts the system's authorities and no others, and skips it for NO_PROXY and loopback",
  async (w) => {
    const openssl = (line) => execFileSync("openssl", line.split(" "), { cwd: w.dir, env: w.env, stdio: "pipe" });
    openssl("req -x509 -newkey rsa:2048 -nodes -subj /CN=Private -keyout ca.key -out ca.pem");
    openssl(
      "req -x509 -newkey rsa:2048 -nodes -subj /CN=model.invalid -addext subjectAltName=DNS:model.invalid,DNS:localhost -addext basicConstraints=CA:FALSE -CA ca.pem -CAkey ca.key -keyout site.key -out site.pem",
    );
    const model = w.model("Through.");
    const site = await listening(
      w,
      tls.createServer(
        { key: w.read("site.key"), cert: w.read("site.pem") },
        (socket) => splice(socket, new URL(model.url).port),
      ),
    );
    const tunnels = [];
    const proxy = await listening(
      w,
      createServer().on("connect", (request, socket) => {
        tunnels.push(request.url);
        socket.write("HTTP/1.1 200 OK\r\n\r\n");
        splice(socket, site);
      }),
    );
    const useHost = (host) =>
      w.write({
        "home/.helix/config.json": {
          model: "lab/m",
          providers: { lab: { api: "chat", baseUrl: `https://${host}:${site}/v1`, maxRetries: 0 } },
        },
      });
    useHost("model.invalid");
    const run = (env, exit) =>
      w.helix(["run", "go"], { exit, env: { HTTPS_PROXY: `http://127.0.0.1:${proxy}`, ...env } });

    expect((await run({}, 1)).err).toMatch(/certificate.*set by HTTPS_PROXY/);
    for (const variable of ["SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"]) {
      expect(
        (await run({ [variable]: w.path("ca.pem") })).out,
      ).toBe("Through.\n");
    }
    expect(new Set(tunnels.splice(0))).toEqual(new Set([`model.invalid:${site}`]));
    expect((await run({ NO_PROXY: "model.invalid" }, 1)).err).not.toContain("HTTPS_PROXY");
    useHost("localhost");
    await run({ SSL_CERT_FILE: w.path("ca.pem") });
    expect(tunnels).toEqual([]);
  },
  { skip: (process.platform !== "linux" || !Bun.which("openssl")) && "it needs Linux and openssl" },
);
