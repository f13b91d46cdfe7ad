// Loopback ports that test files share out among themselves, since they run at once.
import { createServer } from "node:net";

/** These lie below the ports that the system gives to a server which asks for any, so no such server takes one. */
const FIRST_PORT = 25_000;
const PORTS = 7000;

/** Returns a listening server, or undefined if the port is taken. It does not keep the process alive. */
async function tryToListen(port) {
  const server = createServer().unref();
  const error = await new Promise((resolve) => server.once("error", resolve).listen(port, "127.0.0.1", resolve));
  if (!error) return server;
  if (error.code !== "EADDRINUSE") throw error;
}

/**
 * Returns a port on which nothing listens, and which no other test will be given. So a server may start on it late,
 * or stop and start again. Each even port is reserved by listening on the one after it.
 */
export async function freePort() {
  for (;;) {
    const port = FIRST_PORT + 2 * Math.floor(Math.random() * PORTS / 2);
    const server = await tryToListen(port + 1) && await tryToListen(port);
    if (!server) continue;
    await new Promise((closed) => server.close(closed));
    return port;
  }
}

/** Waits for a lock among processes, and returns what releases it. It is a port, since a kill cannot leave that held. */
export async function lock(port) {
  for (;;) {
    const server = await tryToListen(port);
    if (server) return () => server.close();
    await Bun.sleep(100);
  }
}
