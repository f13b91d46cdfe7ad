import { deserializeMessage, type JSONRPCMessage, type Transport } from "@modelcontextprotocol/client";
import type { Process } from "../system/process.ts";
import { attempt } from "../util/errors.ts";
import { splitLines } from "../util/lines.ts";

const MAX_LINE_CHARS = 64 * 1024 * 1024;
const KEPT_STDERR_CHARS = 500;
/** How long a server has to end by itself before SIGTERM. */
const EXIT_WAIT_MS = 2000;

/** Speaks to a server that helix's launcher started, so that it is confined and cannot outlive helix. */
export class StdioTransport implements Transport {
  onmessage?: (message: JSONRPCMessage) => void;
  onclose?: () => void;
  /** The end of what it wrote to stderr, for the warning if it dies. */
  stderr = "";
  ended = false;
  #child?: Process;

  readonly #closed = new AbortController();

  constructor(private readonly launch: (signal: AbortSignal) => Promise<Process>) {}

  async start(): Promise<void> {
    const child = this.#child = await this.launch(this.#closed.signal);
    if (this.#closed.signal.aborted) child.kill();
    Promise.allSettled([this.#readMessages(child), this.#readStderr(child)]).then(() => {
      this.ended = true;
      this.onclose?.();
    });
  }

  async send(message: JSONRPCMessage): Promise<void> {
    try {
      await this.#child!.stdin.write(`${JSON.stringify(message)}\n`);
      await this.#child!.stdin.flush();
    } catch {
      // It has died. The close that follows fails the request, and by then its stderr has been read.
      this.#child!.kill();
    }
  }

  async close(): Promise<void> {
    this.#closed.abort();
    const child = this.#child;
    if (!child) return;
    this.ended = true;
    // The end of its input is the protocol's way to stop a server, and the only one that reaches into a container.
    Promise.try(() => child.stdin.end()).catch(() => {});
    const timer = setTimeout(() => child.kill(), EXIT_WAIT_MS);
    await child.exited;
    clearTimeout(timer);
  }

  async #readMessages(child: Process): Promise<void> {
    try {
      for await (const line of splitLines(child.stdout, { maxChars: MAX_LINE_CHARS })) {
        // Servers print banners and logs among their messages.
        const message = line.includes("{") && attempt(() => deserializeMessage(line));
        if (message) this.onmessage?.(message);
      }
    } catch {
      child.kill();
    }
  }

  async #readStderr(child: Process): Promise<void> {
    for await (const text of child.stderr.pipeThrough(new TextDecoderStream())) {
      this.stderr = (this.stderr + text).slice(-KEPT_STDERR_CHARS);
    }
  }
}
