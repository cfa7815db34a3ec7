// Reading a unified diff, which may have been cut short anywhere.

export interface Row {
  kind: 'hunk' | 'same' | 'added' | 'removed';
  text: string;
  /** How it ends, if not with a plain line feed. */
  ending?: 'CRLF' | 'no line break';
  /** Its number before the change, and after. */
  before?: number;
  after?: number;
}

/** One for each file, in order. Git gives a file that became a link two, under the same heading. */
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

/** Side by side: each run of removed lines faces the added ones that follow it. */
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

/** What the heading says, where the lines do not. */
export function aboutFile(patch: string): string | undefined {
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
