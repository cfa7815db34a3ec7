import { readFileSync, statSync } from 'node:fs';
import { messageOf, TenonError } from '../core/errors.js';

/**
 * Reads a file that the user wrote. Throws unless it is a regular UTF-8 file of at most `maxBytes`.
 */
export function readUserText(file: string, maxBytes: number): string {
  try {
    const stats = statSync(file);
    if (!stats.isFile()) throw new Error('it is not a file');
    if (stats.size > maxBytes) throw new Error(`it is over ${maxBytes / 1000} KB`);
    return new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(file));
  } catch (error) {
    const why = error instanceof TypeError ? 'it is not UTF-8. Save it as UTF-8' : messageOf(error);
    throw new TenonError('usage', `${file} cannot be read: ${why}.`);
  }
}
