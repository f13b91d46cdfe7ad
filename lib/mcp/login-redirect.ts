import { errnoOf, messageOf } from "../util/errors.ts";

const TIMEOUT_MINUTES = 5;
/** How long the browser has to take its page. */
const LAST_ANSWER_MS = 500;

interface LoginAnswer {
  authorizationCode: string;
  /** The authorization server that gave the code, if it says. */
  iss?: string;
}

/** Listens on loopback for the browser to come back from a login with its code. */
export class LoginRedirect implements AsyncDisposable {
  /** Ties the answer to this login, so that no other page can supply one. */
  readonly state = crypto.randomUUID();
  readonly url: string;
  readonly #answer = Promise.withResolvers<LoginAnswer>();
  readonly #server: Bun.Server<undefined>;
  readonly #timer: Timer;

  /** `port` is for a client that was registered with a fixed address, which other tools spell with `localhost`. */
  constructor(port: number | undefined, private readonly issuer: string | undefined) {
    try {
      this.#server = Bun.serve({ hostname: "127.0.0.1", port: port ?? 0, fetch: (request) => this.#respond(request) });
    } catch (error) {
      throw new Error(`helix cannot listen for the redirect on port ${port} (${errnoOf(error) ?? messageOf(error)}).`);
    }
    this.url = `http://${port ? "localhost" : "127.0.0.1"}:${this.#server.port}/callback`;
    const giveUp = (): void => this.#answer.reject(new Error(`Nobody finished it within ${TIMEOUT_MINUTES} minutes.`));
    this.#timer = setTimeout(giveUp, TIMEOUT_MINUTES * 60_000);
  }

  get answer(): Promise<LoginAnswer> {
    return this.#answer.promise;
  }

  /** Takes the address that the browser was sent to. Returns false if it does not belong to this login. */
  accept(address: string): boolean {
    const { state, code, iss, error, error_description } = Object.fromEntries(URL.parse(address)?.searchParams ?? []);
    if (state !== this.state) return false;
    const fault = iss && this.issuer && iss !== this.issuer
      ? `The answer came from ${iss}, and not from ${this.issuer}.`
      : !code && `It was refused: ${[error ?? "no code", error_description].filter(Boolean).join(": ")}`;
    if (fault) this.#answer.reject(new Error(fault));
    else this.#answer.resolve({ authorizationCode: code!, iss });
    return true;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    clearTimeout(this.#timer);
    await Promise.race([this.#server.stop(), Bun.sleep(LAST_ANSWER_MS)]);
  }

  #respond(request: Request): Response {
    return this.accept(request.url)
      ? new Response("You can close this page and go back to helix.\n")
      : new Response("This is not the login that helix is waiting for.\n", { status: 400 });
  }
}
