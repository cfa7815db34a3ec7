import type { Frame } from './painter.js';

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
