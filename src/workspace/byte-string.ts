/**
 * Edits and snapshots work on strings with one character for each byte of a file or its name.
 * String methods then apply, and every byte survives the round trip, whatever the encoding.
 */
export function toByteString(text: string): string {
  return Buffer.from(text).toString('latin1');
}

export function fromByteString(bytes: string): string {
  return Buffer.from(bytes, 'latin1').toString();
}

/** Lines with their endings. */
export function splitLines(text: string): string[] {
  return text.match(/[^\n]*\n|[^\n]+/g) ?? [];
}

/** Not `trim()`, which would take the last byte of `à` for a no-break space. */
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
