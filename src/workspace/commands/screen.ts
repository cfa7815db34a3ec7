import xterm, { type IBuffer, type IMarker } from '@xterm/headless';
import { TERMINAL_SIZE } from './executor.js';

/** Output that arrives faster than it can be drawn keeps only this many characters of its end. */
const MAX_BACKLOG = 1_000_000;
/** Drawing blocks the process, so it is done in pieces. */
const PIECE = 16_000;
const CURSOR_MODE = 25;
/** The sequences that repeat a character, insert, delete or scroll rows, or move by tab stops. */
const REPEATING = 'bLMSTIZ';
/** The emulator loops as often as such a sequence says, which could block the process for hours. */
const MAX_REPEATS = 999;

interface ScreenOptions {
  /** Receives the text that a person would have seen, each part once. */
  onText(text: string): void;
  /** Receives the terminal's answers to a program's queries, such as where the cursor is. */
  onReply(keys: string): void;
}

/**
 * Draws a program's output in a terminal emulator, and gives it as plain text. Rows are given when
 * they scroll off the screen or at a `flush`, so only the last state of a redrawn row is seen.
 */
export class Screen {
  readonly #terminal = new xterm.Terminal({
    ...TERMINAL_SIZE,
    allowProposedApi: true,
    logLevel: 'off',
    scrollback: 1,
    scrollOnEraseInDisplay: true,
  });
  readonly #onText: ScreenOptions['onText'];
  /** The rows of the last `flush` that are still on the screen. */
  #given: string[] = [];
  /** The same for a full-screen program, which draws on the alternate screen. */
  #givenPage = '';
  /** A new row has been given since the last `flush`, so all rows below it follow. */
  #isGiving = false;
  /** The rows that have scrolled off during a write. They are given together. */
  #scrolled = '';
  /** Marks the one row of scrollback. It is disposed of when the next row takes its place. */
  #lastScrolled?: IMarker;
  #isCursorHidden = false;
  #backlog = '';
  #skipped = 0;
  #drawing?: Promise<void>;

  constructor({ onText, onReply }: ScreenOptions) {
    this.#onText = onText;
    const terminal = this.#terminal;
    terminal.onData(onReply);
    terminal.onScroll(() => this.#keepScrolledRow());
    // Watchers clear the screen with a full reset, and may then print the same again.
    terminal.parser.registerEscHandler({ final: 'c' }, () => {
      this.flush();
      this.#given = [];
      this.#lastScrolled = undefined;
      return false;
    });
    for (const final of REPEATING) {
      // A handler that returns true keeps the emulator from acting on the sequence.
      terminal.parser.registerCsiHandler({ final }, ([count]) => Number(count) > MAX_REPEATS);
    }
    for (const final of ['h', 'l']) {
      terminal.parser.registerCsiHandler({ prefix: '?', final }, (modes) => {
        if (modes.includes(CURSOR_MODE)) this.#isCursorHidden = final === 'l';
        return false;
      });
    }
  }

  write(output: string): void {
    this.#backlog += output;
    if (this.#backlog.length > 2 * MAX_BACKLOG) {
      this.#skipped += this.#backlog.length - MAX_BACKLOG;
      this.#backlog = this.#backlog.slice(-MAX_BACKLOG);
    }
    this.#drawing ??= this.#draw();
  }

  /** Resolves when all that was written is on the screen. */
  async drawn(): Promise<void> {
    await this.#drawing;
  }

  /** How the screen seems to ask for input: with a prompt or a menu, as a full-screen program, or not. */
  get prompt(): 'line' | 'page' | 'none' {
    const { active } = this.#terminal.buffer;
    if (active.type === 'alternate') return 'page';
    const isAfterQuestion = /[?:]\n$/.test(rowOf(active, active.baseY + active.cursorY - 1));
    return active.cursorX > 0 || this.#isCursorHidden || isAfterQuestion ? 'line' : 'none';
  }

  /** A program can ask for another encoding of the arrow keys. */
  encode(key: string): string {
    const isApplicationMode = this.#terminal.modes.applicationCursorKeysMode;
    // biome-ignore lint/suspicious/noControlCharactersInRegex: a keyboard sends them
    return isApplicationMode ? key.replace(/\x1b\[(?=[A-DFH])/g, '\x1bO') : key;
  }

  /** Gives the screen from the first line that has changed since the last call. */
  flush(): void {
    this.#giveScrolled();
    const { normal, active } = this.#terminal.buffer;
    const rows = rowsOf(normal);
    let first = this.#isGiving ? 0 : rows.findIndex((row, index) => row !== this.#given[index]);
    while (first > 0 && !rows[first - 1]?.endsWith('\n')) first--;
    if (first >= 0) this.#onText(rows.slice(first).join(''));
    this.#given = rows;
    this.#isGiving = false;

    // Editors fill the rows below a file with `~`.
    const page = active.type === 'alternate' ? rowsOf(active).join('') : '';
    if (page !== this.#givenPage) this.#onText(page.replace(/^(~?\n)\1+/gm, '$1'));
    this.#givenPage = page;
  }

  async #draw(): Promise<void> {
    do {
      const gap = this.#skipped ? `\x1b[m\r\n[${this.#skipped} characters omitted]\r\n` : '';
      const output = gap + this.#backlog.slice(0, PIECE);
      [this.#backlog, this.#skipped] = [this.#backlog.slice(PIECE), 0];
      await new Promise<void>((resolve) => this.#terminal.write(output, resolve));
      this.#giveScrolled();
    } while (this.#backlog);
    this.#drawing = undefined;
  }

  #giveScrolled(): void {
    this.#onText(this.#scrolled);
    this.#scrolled = '';
  }

  #keepScrolledRow(): void {
    const { active } = this.#terminal.buffer;
    // The event also comes when only a part of the screen scrolls, or the screen is switched.
    if (active.baseY === 0 || this.#lastScrolled?.isDisposed === false) return;
    this.#lastScrolled = this.#terminal.registerMarker(-active.cursorY - 1);
    const row = rowOf(active, 0);
    this.#isGiving ||= row !== (this.#given.shift() ?? '\n');
    if (this.#isGiving) this.#scrolled += row;
  }
}

/** The rows on the screen, down to the last one that has text. */
function rowsOf(buffer: IBuffer): string[] {
  const rows = Array.from({ length: TERMINAL_SIZE.rows }, (_, y) =>
    rowOf(buffer, buffer.baseY + y),
  );
  return rows.slice(0, rows.findLastIndex((row) => row !== '\n') + 1);
}

/** A row ends in a line break, unless its line goes on in the next row. */
function rowOf(buffer: IBuffer, index: number): string {
  const text = buffer.getLine(index)?.translateToString(true) ?? '';
  return buffer.getLine(index + 1)?.isWrapped ? text : `${text.trimEnd()}\n`;
}
