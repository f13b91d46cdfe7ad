// The token that a forge's `tokenCommand` prints. It is the user's own command, and is not confined.
import type { Host } from "../../core/host.ts";
import { killOnAbort, readUpTo, shellArgv, startProcess } from "../../system/process.ts";
import { oneLine } from "../../util/text.ts";
import { KeyedMutex, orAbort } from "../../util/waiting.ts";
import { ForgeError } from "../error.ts";
import { type Credentials, isToken, type TokenNeed } from "./credentials.ts";

const TIMEOUT_MS = 60_000;
const MAX_OUTPUT_BYTES = 2 ** 16;
/** After a run that brought no good token, a thousand jobs must not each run the command again. */
const REST_MS = 60_000;

export class TokenCommand implements Credentials {
  readonly source = "that tokenCommand printed";
  readonly #turns = new KeyedMutex<"run">();
  #token?: string;
  #failure?: ForgeError;
  #restsUntil = 0;

  constructor(
    private readonly command: string,
    private readonly host: Host,
    private readonly hide: (secret: string) => void,
  ) {}

  token({ signal }: TokenNeed): Promise<string> {
    return this.#inTurn(signal, async () => {
      if (this.#token) return this.#token;
      if (this.#failure && this.#isResting) throw this.#failure;
      return this.#token = await this.#run(signal);
    });
  }

  renew(refused: string, { signal }: TokenNeed): Promise<boolean> {
    return this.#inTurn(signal, async () => {
      if (this.#token === refused && !this.#isResting) {
        this.#token = await this.#run(signal);
        this.#restsUntil = performance.now() + REST_MS;
      }
      return this.#token !== refused;
    });
  }

  accept(token: string): void {
    if (token === this.#token) this.#restsUntil = 0;
  }

  get #isResting(): boolean {
    return performance.now() < this.#restsUntil;
  }

  #inTurn<T>(signal: AbortSignal, work: () => Promise<T>): Promise<T> {
    return orAbort(this.#turns.run("run", work), signal);
  }

  async #run(signal: AbortSignal): Promise<string> {
    const { env, userHome: cwd } = this.host;
    const deadline = AbortSignal.timeout(TIMEOUT_MS);
    const child = await startProcess(this.host, shellArgv(this.command, env), { cwd, env, signal });
    const read = async (stream: AsyncIterable<Uint8Array>) => String(await readUpTo(stream, MAX_OUTPUT_BYTES)).trim();
    const ended = Promise.all([read(child.stdout), read(child.stderr), child.exited]);
    const [token, said, code] = await killOnAbort(child, AbortSignal.any([signal, deadline]), ended);
    signal.throwIfAborted();
    this.hide(token);
    if (deadline.aborted) throw this.#fail("did not end within a minute");
    if (code) {
      throw this.#fail(`exited with ${code}: ${oneLine(token ? said.replaceAll(token, "[token]") : said, 300)}`);
    }
    if (!isToken(token)) throw this.#fail(token ? "printed more than a token" : "printed nothing");
    return token;
  }

  #fail(why: string): ForgeError {
    this.#restsUntil = performance.now() + REST_MS;
    return this.#failure = new ForgeError(`The forge's tokenCommand ${why.replace(/: $/, "")}`, 401);
  }
}
