// A bare JSON-RPC client for `helix mcp serve` and `helix acp`, so that tests can also send what no SDK would.
import { eventually, jsonLines } from "./world.ts";

export function startRpc(w, args, options) {
  const process = w.start(args, { cwd: ".", ...options });
  // Parsing every line also shows that nothing but the protocol reaches stdout.
  const messages = () => jsonLines(process.out);
  const write = (message) => process.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  let lastId = 0;
  const send = (method, params) => (write({ id: ++lastId, method, params }), lastId);
  const answer = (id) => eventually(() => messages().find((message) => message.id === id), `answer ${id}`);
  return {
    process,
    messages,
    send,
    answer,
    notify: (method, params) => write({ method, params }),
    request: (method, params) => answer(send(method, params)),
  };
}

/** Lines that are no request, each with the id and code of the error that it must get. */
export const MALFORMED_LINES = [
  ["{ not json", null, -32700],
  [`"${"x".repeat(33 << 20)}"`, null, -32700],
  ["null", null, -32600],
  ["[]", null, -32600],
  ['{"id":"a","method":"ping"}', "a", -32600],
  ['{"jsonrpc":"2.0","id":"b","method":7}', "b", -32600],
  ['{"jsonrpc":"2.0","id":{},"method":"ping"}', null, -32600],
  ['{"jsonrpc":"2.0","id":"c","method":"no/such"}', "c", -32601],
];

/** Sends each line, and returns the id and code of the error that it got. */
export async function errorsFor(peer, lines) {
  const errors = [];
  for (const [line] of lines) {
    const before = peer.messages().length;
    peer.process.stdin.write(`\r\n${line}\r\n`);
    const { id, error } = await eventually(() => peer.messages()[before], `an answer to ${line.slice(0, 60)}`);
    errors.push([id, error?.code]);
  }
  return errors;
}
