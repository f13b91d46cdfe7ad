// Keeps the OAuth logins to MCP servers in one private file, which no tool can read.
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { UsageError } from "../core/errors.ts";
import { FORMAT } from "../core/format.ts";
import type { Host } from "../core/host.ts";
import type { LoginKey, LoginStore, McpLogin } from "../core/mcp-login.ts";
import { readDocument, writeFile } from "../system/files.ts";
import { statOf } from "../system/paths.ts";
import { attempt } from "../util/errors.ts";
import { type Release, tryLock } from "./lock.ts";

const LOCK_WAIT_MS = 30_000;
const LOCK_POLL_MS = 25;

interface Row extends LoginKey {
  login: McpLogin;
}

export class McpLogins implements LoginStore {
  readonly #path: string;

  /** `onSecret` is told of every token that is read or stored, beginning with those that are there now. */
  constructor(private readonly host: Host, private readonly onSecret: (secret: string | undefined) => void) {
    this.#path = join(host.home, "mcp-logins.json");
    this.#read();
  }

  get(key: LoginKey): McpLogin | undefined {
    return this.#read().rows.find((row) => isFor(row, key))?.login;
  }

  async update(key: LoginKey, change: Parameters<LoginStore["update"]>[1]): Promise<McpLogin | undefined> {
    let login: McpLogin | undefined;
    await this.#rewrite(async (rows) => {
      login = await change(rows.find((row) => isFor(row, key))?.login);
      return [...rows.filter((row) => !isFor(row, key)), ...login ? [{ name: key.name, url: key.url, login }] : []];
    });
    return login;
  }

  /** Forgets the logins of this name, at whatever address. Returns whether there were any. */
  async remove(name: string): Promise<boolean> {
    if (!this.#read().rows.some((row) => row.name === name)) return false;
    await this.#rewrite((rows) => rows.filter((row) => row.name !== name));
    return true;
  }

  /** A damaged file counts as empty, since logging in again is all that could mend it. */
  #read(): { format: number; rows: Row[] } {
    const stored = statOf(this.#path) && attempt(() => {
      const { v: format, logins: rows } = JSON.parse(readDocument(this.#path));
      if (format > FORMAT) return { format, rows: [] };
      this.#tellSecrets(rows);
      return { format, rows };
    });
    return stored ?? { format: FORMAT, rows: [] };
  }

  async #rewrite(change: (rows: Row[]) => Row[] | Promise<Row[]>): Promise<void> {
    const unlock = await this.#lock();
    try {
      const { format, rows } = this.#read();
      if (format > FORMAT) throw new UsageError(`${this.#path} was written by a newer helix. Upgrade helix.`);
      const logins = await change(rows);
      this.#tellSecrets(logins);
      writeFile(this.#path, `${JSON.stringify({ v: FORMAT, logins })}\n`, 0o600);
    } finally {
      unlock();
    }
  }

  /** Many servers take a refresh token only once, and end the login if two processes both send it. */
  async #lock(): Promise<Release> {
    const folder = join(this.host.home, "locks", "mcp-logins");
    mkdirSync(folder, { recursive: true });
    for (const deadline = Date.now() + LOCK_WAIT_MS; Date.now() < deadline; await Bun.sleep(LOCK_POLL_MS)) {
      const unlock = tryLock(this.host, folder);
      if (unlock) return unlock;
    }
    throw new Error(`Another helix is still changing ${this.#path}.`);
  }

  #tellSecrets(rows: Row[]): void {
    for (const { login: { accessToken, refreshToken, issuer } } of rows) {
      for (const secret of [accessToken, refreshToken, issuer.client.client_secret]) this.onSecret(secret);
    }
  }
}

function isFor(row: Row, { name, url }: LoginKey): boolean {
  return row.name === name && row.url === url;
}
