/**
 * Converts text to a string with one character per byte (Latin-1). Edits and snapshots use such
 * strings for contents and file names: string methods work on them, and every byte survives the
 * round trip, whatever the encoding.
 */
export function toByteString(text: string): string {
  return Buffer.from(text).toString('latin1');
}

export function fromByteString(bytes: string): string {
  return Buffer.from(bytes, 'latin1').toString();
}

/** Splits text into lines that keep their line endings. */
export function splitLines(text: string): string[] {
  return text.match(/[^\n]*\n|[^\n]+/g) ?? [];
}

/** Trims ASCII whitespace. `trim()` would also strip 0xA0, the last byte of `à` in UTF-8. */
export function trimLine(line: string): string {
  return line.replace(/^[ \t]+|(?<![ \t\r\n])[ \t\r\n]+$/g, '').replace(/^\r?\n$/, '');
}

export function indentOf(line: string): string {
  return /^[ \t]*/.exec(line)?.[0] ?? '';
}

/** The number of the line that holds the byte at `offset`. */
export function lineAt(text: string, offset: number): number {
  let line = 1;
  for (let at = text.indexOf('\n'); at !== -1 && at < offset; at = text.indexOf('\n', at + 1)) {
    line++;
  }
  return line;
}
