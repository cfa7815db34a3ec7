import { styleText } from 'node:util';
import { printable } from '../../core/printable.js';

export type Tone = 'bold' | 'dim' | 'green' | 'red' | 'yellow';

export type Line = [text: string, tone?: Tone];

/**
 * Writes to stdout or stderr. All plain output goes through this class, which neutralises terminal
 * control sequences in the text.
 */
export class Terminal {
  readonly #stream: NodeJS.WriteStream;

  constructor(stream: NodeJS.WriteStream) {
    this.#stream = stream;
  }

  get isInteractive(): boolean {
    return this.#stream.isTTY === true;
  }

  write(text: string, tone?: Tone): void {
    const safe = printable(text);
    const hasColour = tone && this.isInteractive && !process.env.NO_COLOR;
    this.#stream.write(hasColour ? styleText(tone, safe, { stream: this.#stream }) : safe);
  }

  /** Resolves when a slow reader has taken what was written. */
  async drained(): Promise<void> {
    if (this.#stream.writableNeedDrain) await new Promise((done) => this.#stream.write('', done));
  }

  line(text = '', tone?: Tone): void {
    this.write(`${text}\n`, tone);
  }
}

/** For answers. */
export const stdout: Terminal = new Terminal(process.stdout);

/** For progress, warnings and errors. */
export const stderr: Terminal = new Terminal(process.stderr);
