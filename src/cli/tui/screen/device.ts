import { openSync } from 'node:fs';
import { ReadStream } from 'node:tty';
import { stripVTControlCharacters } from 'node:util';

/** Pastes are marked, and keys such as Shift+Enter are told apart where the terminal can. */
const MODES_ON = '\x1b[?2004h\x1b[>1u';
const MODES_OFF = '\x1b[<u\x1b[?2004l\x1b[?7h\x1b[?25h\x1b[0m';

interface Listeners {
  onInput(chunk: string): void;
  onResize(): void;
  /** Something else in this process, such as a user's agent, wrote to the terminal. */
  onStray(text: string): void;
}

/** The terminal itself, in raw mode. Keys come from `/dev/tty`, since stdin may be a pipe. */
export class Device {
  readonly write: (text: string) => void = process.stderr.write.bind(process.stderr);
  readonly #listeners: Listeners;
  #undo: (() => void)[] = [];

  constructor(listeners: Listeners) {
    this.#listeners = listeners;
  }

  get size(): { columns: number; rows: number } {
    return { columns: process.stderr.columns || 80, rows: process.stderr.rows || 24 };
  }

  take(): void {
    const { onInput, onResize } = this.#listeners;
    const input = new ReadStream(openSync('/dev/tty', 'r'));
    // A terminal that has gone is told of by SIGHUP.
    input.on('error', () => undefined).setRawMode(true);
    input.setEncoding('utf8').on('data', onInput);
    process.stderr.on('resize', onResize);
    this.write(MODES_ON);
    this.#undo = [
      ...[process.stdout, process.stderr]
        .filter(({ isTTY }) => isTTY)
        .map((it) => this.#divert(it)),
      () => process.stderr.off('resize', onResize),
      () => this.write(MODES_OFF),
      () => input.setRawMode(false).destroy(),
    ];
  }

  /** Puts every mode back. It does so at once, so it can be called as the process exits. */
  release(): void {
    for (const undo of this.#undo.splice(0)) undo();
  }

  #divert(stream: NodeJS.WriteStream): () => void {
    const { write } = stream;
    stream.write = (chunk: string | Uint8Array, ...rest: unknown[]): boolean => {
      this.#listeners.onStray(stripVTControlCharacters(Buffer.from(chunk).toString()));
      const done = rest.at(-1);
      if (typeof done === 'function') process.nextTick(done);
      return true;
    };
    return () => Object.assign(stream, { write });
  }
}
