import type { Stream } from "./streams.ts";

const REDRAW_MS = 200;

/** Redraws some lines at the bottom of a terminal, while printed lines scroll above them. A pipe gets no footer. */
export class Footer {
  #height = 0;
  #timer?: Timer;

  /** `draw` is given the number of lines that it may use. */
  constructor(private readonly stream: Stream, private readonly draw: (room: number) => string[]) {}

  show(): void {
    if (this.stream.isTerminal) this.#timer ??= setInterval(() => this.print(), REDRAW_MS);
  }

  hide(): void {
    clearInterval(this.#timer);
    this.#timer = undefined;
    this.print();
  }

  print(...lines: string[]): void {
    const erase = this.#height ? `\x1b[${this.#height}F\x1b[J` : "";
    const footer = this.#timer ? this.#fitted() : [];
    this.#height = footer.length;
    this.stream.write(erase + [...lines, ...footer].map((line) => `${line}\n`).join(""));
  }

  /** Cuts the footer to the screen, since a line that wrapped or scrolled off the top could not be erased. */
  #fitted(): string[] {
    const { columns, rows } = this.stream.size;
    const room = Math.max(1, Math.min(rows - 2, 24));
    return this.draw(room).slice(0, room).map((line) => Bun.sliceAnsi(line, 0, columns - 1));
  }
}
