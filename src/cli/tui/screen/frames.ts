import type { Frame } from './painter.js';

/** One below the other. The cursor is that of the first that has one. */
export function stack(...parts: (Frame | readonly string[])[]): Frame {
  const stacked: Frame = { rows: [] };
  for (const part of parts) {
    const { rows, cursor } = 'rows' in part ? part : { rows: part, cursor: undefined };
    if (cursor) stacked.cursor ??= { ...cursor, row: stacked.rows.length + cursor.row };
    stacked.rows.push(...rows);
  }
  return stacked;
}
