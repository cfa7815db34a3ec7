import { visibleWidth } from '@earendil-works/pi-tui';
import { printable } from '../../../core/printable.js';
import { RESET, splitStyles } from '../draw/style.js';
import { truncate } from '../draw/text.js';

export type Size = { columns: number; rows: number };

/** The redrawn rows below the scrollback, and the cursor's position among them. */
export type Frame = { rows: string[]; cursor?: { row: number; column: number } };

const ESC = '\x1b[';
const BEGIN = `${ESC}?2026h${ESC}?25l`;
const END = `${ESC}?2026l`;
const ERASE_ROW = `\r${ESC}2K`;
/**
 * Erases to the end of the screen from the second cell. tmux treats an erase from the top-left cell
 * as a screen clear, and copies the screen to its scrollback.
 */
const ERASE_REST = `${ERASE_ROW}${ESC}C${ESC}J\r`;

/**
 * Computes the escape sequences that update the terminal. Finished lines are written once and
 * scroll away like any output. Only the frame below them is redrawn. The frame is always shorter
 * than the window, so redrawing never touches the scrollback.
 */
export class Renderer {
  #shown: string[] = [''];
  #cursor = { row: 0, column: 0 };
  #columns = 0;
  #isFullScreen = false;

  render(lines: readonly string[], frame: Frame, { columns, rows: height }: Size): string {
    const { rows, cursor } = cutToHeight(frame, Math.max(1, height - 1));
    const next = rows.map((row) => truncate(sanitizeRow(row), columns - 1));
    const isFresh = lines.length > 0 || columns !== this.#columns || this.#isFullScreen;
    const changes = next.map((row, n) => {
      const isSame = !isFresh && row === this.#shown[n] && n < next.length - 1;
      return isSame ? '' : ERASE_ROW + row;
    });
    const last = next.length - 1;
    const at = cursor ?? { row: last, column: 0 };
    const output = [
      BEGIN,
      this.#isFullScreen ? `${ESC}?1049l` : '',
      up(this.#rowsAboveCursor(columns)),
      isFresh ? ERASE_REST : '',
      ...lines.map((line) => `${sanitizeRow(line)}\r\n`),
      // Turn auto-wrap off, in case the terminal draws a character wider than Tenon measured it.
      `${ESC}?7l${changes.join('\r\n')}${next[last] ? '' : ' '}${ESC}J${ESC}?7h`,
      `${up(last - at.row)}${ESC}${at.column + 1}G`,
      cursor ? `${ESC}?25h` : '',
      END,
    ];
    [this.#shown, this.#cursor, this.#columns, this.#isFullScreen] = [next, at, columns, false];
    return output.join('');
  }

  /** Draws on the terminal's alternate screen, until the next `render`. */
  renderFullScreen(rows: readonly string[], { columns, rows: height }: Size): string {
    const enter = this.#isFullScreen ? '' : `${ESC}?1049h`;
    this.#isFullScreen = true;
    const all = Array.from({ length: height }, (_, n) =>
      truncate(sanitizeRow(rows[n] ?? ''), columns - 1),
    );
    return `${BEGIN}${enter}${ESC}H${ESC}?7l${all.map((row) => ERASE_ROW + row).join('\n')}${ESC}?7h${END}`;
  }

  /** Clears the window by scrolling its content into the scrollback. */
  clear(size: Size): string {
    return `${this.render([], { rows: [] }, size)}${'\n'.repeat(size.rows - 1)}${ESC}H`;
  }

  /**
   * Counts the frame's rows above the cursor, including those that wrapped when the window got
   * narrower.
   */
  #rowsAboveCursor(columns: number): number {
    const { row, column } = this.#cursor;
    if (columns >= this.#columns) return row;
    const heights = this.#shown
      .slice(0, row)
      .map((it) => Math.ceil(visibleWidth(it) / columns) || 1);
    return heights.reduce((sum, height) => sum + height, Math.floor(column / columns));
  }
}

/** Keeps the bottom `height` rows, or starts higher if that would cut off the cursor. */
function cutToHeight({ rows, cursor }: Frame, height: number): Frame {
  const start = Math.min(Math.max(0, rows.length - height), cursor?.row ?? rows.length);
  const kept = rows.length > 0 ? rows.slice(start, start + height) : [''];
  return { rows: kept, cursor: cursor && { ...cursor, row: cursor.row - start } };
}

/**
 * The last defence against escape injection: lets only style codes through, and resets them at the
 * end of the row.
 */
function sanitizeRow(row: string): string {
  const parts = splitStyles(row);
  const safe = parts.map((part, n) => (n % 2 ? part : printable(part).replace(/[\t\n]/g, ' ')));
  return safe.join('') + (parts.length > 1 ? RESET : '');
}

function up(rows: number): string {
  return rows > 0 ? `${ESC}${rows}A` : '';
}

/** Stacks frames vertically. The first frame that has a cursor supplies the result's cursor. */
export function stack(...parts: (Frame | readonly string[])[]): Frame {
  const stacked: Frame = { rows: [] };
  for (const part of parts) {
    const { rows, cursor } = 'rows' in part ? part : { rows: part, cursor: undefined };
    if (cursor) stacked.cursor ??= { ...cursor, row: stacked.rows.length + cursor.row };
    stacked.rows.push(...rows);
  }
  return stacked;
}
