import {
  CURSOR_MARKER,
  Editor,
  type EditorTheme,
  stripTerminalSequences,
  type TUI,
  visibleWidth,
} from '@earendil-works/pi-tui';
import { printable } from '../../../core/printable.js';
import { paint } from '../draw/style.js';
import type { Key } from '../screen/keys.js';
import type { Frame, Size } from '../screen/painter.js';

/** The editor would turn a tab into spaces, and so break a pasted Makefile. */
const TAB = '⇥';

/** The editor is slow on long text, so that is folded as a paste is. */
const MAX_UNFOLDED = 3_000;

/** Text that is being typed, with the usual keys for moving, cutting and undoing. */
export class Field {
  readonly #host = { terminal: { rows: 24 }, requestRender() {} };
  // The editor uses no more of its host and its theme than this, while it completes nothing.
  readonly #editor = new Editor(
    this.#host as unknown as TUI,
    { borderColor: paint.plain } as EditorTheme,
  );

  constructor() {
    Object.assign(this.#editor, { focused: true, disableSubmit: true });
  }

  /** With each long paste in full. */
  get text(): string {
    return this.#editor.getExpandedText().replaceAll(TAB, '\t');
  }

  set text(text: string) {
    const isLong = text.length > MAX_UNFOLDED;
    this.#editor.setText(isLong ? '' : forEditor(text));
    if (isLong) this.onKey({ name: 'paste', data: text });
  }

  /** With a marker for each long paste. */
  get shown(): string {
    return this.#editor.getText();
  }

  /** The cursor's line, up to the cursor. */
  get beforeCursor(): string {
    const { line, col } = this.#editor.getCursor();
    return this.#editor.getLines()[line]?.slice(0, col) ?? '';
  }

  /** Puts `text` in the place of `typed`, which is just before the cursor. */
  replace(typed: string, text: string): void {
    const { length } = this.beforeCursor;
    while (this.beforeCursor.length > Math.max(0, length - typed.length)) {
      this.#editor.handleInput('\x7f');
    }
    this.#editor.insertTextAtCursor(forEditor(text));
  }

  get isAtStart(): boolean {
    const { line, col } = this.#editor.getCursor();
    return line === 0 && col === 0;
  }

  onKey({ name, data }: Key): void {
    if (name === 'paste') this.#editor.handleInput(`\x1b[200~${forEditor(data)}\x1b[201~`);
    else this.#editor.handleInput(name === 'alt+enter' ? '\n' : data);
  }

  draw(lead: string, { columns, rows: height }: Size, placeholder = ''): Frame {
    const indent = visibleWidth(lead);
    this.#host.terminal.rows = height;
    const drawn = this.#editor.render(Math.max(2, columns - indent)).slice(1, -1);
    const row = drawn.findIndex((it) => it.includes(CURSOR_MARKER));
    const [before = ''] = drawn[row]?.split(CURSOR_MARKER) ?? [];
    const texts = this.shown ? drawn.map(plain) : [paint.dim(placeholder)];
    return {
      rows: texts.map((text, n) => (n === 0 ? lead : ' '.repeat(indent)) + text),
      cursor: { row, column: indent + visibleWidth(before) },
    };
  }
}

/** The terminal's own cursor is shown, where an input method looks for it, and not a drawn one. */
function plain(row: string): string {
  return stripTerminalSequences(row).trimEnd();
}

function forEditor(text: string): string {
  return printable(text.replace(/\r\n?/g, '\n')).replaceAll('\t', TAB);
}
