import { styleText } from 'node:util';
import { printable } from '../../core/printable.js';

export type Tone = 'bold' | 'dim' | 'green' | 'red' | 'yellow';

export type Line = [text: string, tone?: Tone];

/** The only way out to stdout and stderr, so that no text arrives as a control sequence. */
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

  line(text = '', tone?: Tone): void {
    this.write(`${text}\n`, tone);
  }
}

/** Answers. */
export const stdout: Terminal = new Terminal(process.stdout);

/** Progress, warnings and errors. */
export const stderr: Terminal = new Terminal(process.stderr);
