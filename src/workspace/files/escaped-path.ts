// Paths as ordinary strings, even when a file's name is not valid UTF-8. Snapshots use another
// encoding for the same purpose: see snapshots/byte-path.ts.
import { isUtf8 } from 'node:buffer';
import { type Dirent, readdirSync } from 'node:fs';

/** The names in a folder, each with its type. */
export function entriesOf(path: string): (readonly [string, Dirent | Dirent<Buffer>])[] {
  const entries = readdirSync(unescapePath(path), { withFileTypes: true });
  if (!entries.some(({ name }) => name.includes('\ufffd')))
    return entries.map((it) => [it.name, it] as const);
  const raw = readdirSync(unescapePath(path), { withFileTypes: true, encoding: 'buffer' });
  return raw.map((it) => [escapePath(it.name), it] as const);
}

/** Decodes a path. If it is not UTF-8, high bytes become lone surrogates, as in Python. */
export function escapePath(bytes: Buffer): string {
  if (isUtf8(bytes)) return bytes.toString();
  const escaped = (byte: string) => String.fromCharCode(0xdc00 + byte.charCodeAt(0));
  return bytes.toString('latin1').replace(/[\x80-\xff]/g, escaped);
}

export function toBytePath(path: string): string {
  return Buffer.from(unescapePath(path)).toString('latin1');
}

/** The reverse of `escapePath`, in a form that `node:fs` accepts. */
export function unescapePath(path: string): string | Buffer {
  if (!/[\udc80-\udcff]/u.test(path)) return path;
  const pieces = path.split(/([\udc80-\udcff])/u);
  return Buffer.concat(
    pieces.map((it, at) => (at % 2 ? Buffer.of(it.charCodeAt(0) - 0xdc00) : Buffer.from(it))),
  );
}
