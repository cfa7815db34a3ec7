import { stripVTControlCharacters } from 'node:util';

/** Terminal output as a reader would last have seen it: no escapes, and no overwritten progress. */
export function visibleText(output: string): string {
  return stripVTControlCharacters(output)
    .split('\n')
    .map((line) => line.split('\r').findLast((frame) => frame !== '') ?? '')
    .join('\n')
    .replace(/(?![\n\t])\p{Cc}|\p{Surrogate}/gu, '');
}
