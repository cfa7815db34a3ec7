import { visibleWidth } from '@earendil-works/pi-tui';
import { printable } from '../../../core/printable.js';
import { RESET, splitStyles } from '../draw/style.js';
import { fit } from '../draw/text.js';

export type Size = { columns: number; rows: number };

/** The rows below the conversation, and where among them the user types. */
export type Frame = { rows: string[]; cursor?: { row: number; column: number } };

const ESC = '\x1b[';
const BEGIN = `${ESC}?2026h${ESC}?25l`;
const END = `${ESC}?2026l`;
const ERASE_ROW = `\r${ESC}2K`;
/** From the second cell, since tmux takes an erase from the very first for a page to keep. */
const ERASE_REST = `${ERASE_ROW}${ESC}C${ESC}J\r`;

/**
 * Works out what to send to the terminal. Finished lines are written once, and scroll away as any
 * output does. Only the frame below them is redrawn, and it is always lower than the window, so
 * the scrollback is never touched.
 */
export class Painter {
  #shown: string[] = [''];
  #cursor = { row: 0, column: 0 };
  #columns = 0;
  #isPaging = false;

  paint(lines: readonly string[], frame: Frame, { columns, rows: height }: Size): string {
    const { rows, cursor } = cutToHeight(frame, Math.max(1, height - 1));
    const next = rows.map((row) => fit(guarded(row), columns - 1));
    const isFresh = lines.length > 0 || columns !== this.#columns || this.#isPaging;
    const changes = next.map((row, n) => {
      const isSame = !isFresh && row === this.#shown[n] && n < next.length - 1;
      return isSame ? '' : ERASE_ROW + row;
    });
    const last = next.length - 1;
    const at = cursor ?? { row: last, column: 0 };
    const output = [
      BEGIN,
      this.#isPaging ? `${ESC}?1049l` : '',
      up(this.#rowsAboveCursor(columns)),
      isFresh ? ERASE_REST : '',
      ...lines.map((line) => `${guarded(line)}\r\n`),
      // Were a terminal to find a character wider than we do, the row would otherwise wrap.
      `${ESC}?7l${changes.join('\r\n')}${next[last] ? '' : ' '}${ESC}J${ESC}?7h`,
      `${up(last - at.row)}${ESC}${at.column + 1}G`,
      cursor ? `${ESC}?25h` : '',
      END,
    ];
    [this.#shown, this.#cursor, this.#columns, this.#isPaging] = [next, at, columns, false];
    return output.join('');
  }

  /** Fills the terminal's other screen, until the next `paint`. */
  page(rows: readonly string[], { columns, rows: height }: Size): string {
    const enter = this.#isPaging ? '' : `${ESC}?1049h`;
    this.#isPaging = true;
    const all = Array.from({ length: height }, (_, n) => fit(guarded(rows[n] ?? ''), columns - 1));
    return `${BEGIN}${enter}${ESC}H${ESC}?7l${all.map((row) => ERASE_ROW + row).join('\n')}${ESC}?7h${END}`;
  }

  /** Scrolls all that is in the window out of it. */
  clear(size: Size): string {
    return `${this.paint([], { rows: [] }, size)}${'\n'.repeat(size.rows - 1)}${ESC}H`;
  }

  /** A window that has become narrower has broken the wider rows. */
  #rowsAboveCursor(columns: number): number {
    const { row, column } = this.#cursor;
    if (columns >= this.#columns) return row;
    const heights = this.#shown
      .slice(0, row)
      .map((it) => Math.ceil(visibleWidth(it) / columns) || 1);
    return heights.reduce((sum, height) => sum + height, Math.floor(column / columns));
  }
}

/** The lowest rows, unless the cursor is above those. */
function cutToHeight({ rows, cursor }: Frame, height: number): Frame {
  const start = Math.min(Math.max(0, rows.length - height), cursor?.row ?? rows.length);
  const kept = rows.length > 0 ? rows.slice(start, start + height) : [''];
  return { rows: kept, cursor: cursor && { ...cursor, row: cursor.row - start } };
}

/** The last defence: nothing but a style gets through as a control sequence, and none outlasts its row. */
function guarded(row: string): string {
  const parts = splitStyles(row);
  const safe = parts.map((part, n) => (n % 2 ? part : printable(part).replace(/[\t\n]/g, ' ')));
  return safe.join('') + (parts.length > 1 ? RESET : '');
}

function up(rows: number): string {
  return rows > 0 ? `${ESC}${rows}A` : '';
}
