// Parses a unified diff, which may be truncated at any point.

export interface Row {
  kind: 'hunk' | 'same' | 'added' | 'removed';
  text: string;
  /** The line ending, unless it is a plain line feed. */
  ending?: 'CRLF' | 'no line break';
  /** The line numbers before and after the change. */
  before?: number;
  after?: number;
}

/**
 * Splits a patch into one patch per file. For a file that became a symlink, git emits two with the
 * same header, and these are joined.
 */
export function splitPatch(patch: string): string[] {
  const files: string[] = [];
  let last = '';
  for (const part of patch ? patch.split(/\n(?=diff --git )/) : []) {
    const [heading = ''] = part.split('\n', 1);
    files.push(heading === last ? `${files.pop()}\n${part}` : part);
    last = heading;
  }
  return files;
}

/** The name in the header of one file's patch. After a rename it is the new name. */
export function nameOfFile(patch: string): string | undefined {
  const [heading = ''] = patch.split('\n@@', 1);
  return (/^rename to (.*)/m.exec(heading) ?? /^diff --git a\/(.*) b\/\1$/m.exec(heading))?.[1];
}

export function rowsOf(patch: string): Row[] {
  const rows: Row[] = [];
  let at: { before: number; after: number } | undefined;
  for (const line of patch.split('\n')) {
    const [, before, after] = /^@@ -(\d+)\S* \+(\d+)/.exec(line) ?? [];
    const text = line.slice(1).replace(/\r$/, '');
    if (before) at = { before: Number(before), after: Number(after) };
    if (line.startsWith('diff --git ')) at = undefined;
    if (!at || !line) continue;
    if (line[0] === '\\') {
      Object.assign(rows.at(-1) ?? {}, { ending: 'no line break' });
      continue;
    }
    const ending = line.endsWith('\r') ? 'CRLF' : undefined;
    if (line[0] === '+') rows.push({ kind: 'added', text, ending, after: at.after++ });
    else if (line[0] === '-') rows.push({ kind: 'removed', text, ending, before: at.before++ });
    else if (line[0] === ' ')
      rows.push({ kind: 'same', text, before: at.before++, after: at.after++ });
    else rows.push({ kind: 'hunk', text: line });
  }
  return rows;
}

/**
 * Pairs rows for the side-by-side view: each run of removed lines faces the added lines that follow
 * it.
 */
export function pairsOf(rows: readonly Row[]): [Row | undefined, Row | undefined][] {
  const pairs: [Row | undefined, Row | undefined][] = [];
  let open = 0;
  for (const row of rows) {
    const facing = pairs[open];
    if (row.kind === 'removed') pairs.push([row, undefined]);
    else if (row.kind !== 'added') open = pairs.push([row, row]);
    else if (facing) pairs[open++] = [facing[0], row];
    else open = pairs.push([undefined, row]);
  }
  return pairs;
}

/** Describes a change that only the header shows, such as a rename or a new file mode. */
export function describeFileChange(patch: string): string | undefined {
  const [heading = ''] = patch.split('\n@@', 1);
  const [, from] = /^rename from (.*)/m.exec(heading) ?? [];
  if (from) return `from ${from}`;
  const [, was, is] = /^old mode (\d+)\nnew mode (\d+)/m.exec(heading) ?? [];
  if (is?.endsWith('755')) return 'now executable';
  if (was) return was.endsWith('755') ? 'no longer executable' : 'mode changed';
  const [, made] = /^new file mode (\d+)/m.exec(patch) ?? [];
  const isDeleted = /^deleted file/m.test(heading);
  if (made === '120000') return isDeleted ? 'now a link' : 'new link';
  if (made) return isDeleted ? 'no longer a link' : 'new';
  return isDeleted ? 'deleted' : undefined;
}
