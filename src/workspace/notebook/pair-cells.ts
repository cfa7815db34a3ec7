import { diffArrays } from 'diff';
import type { TextCell } from './cell-text.js';

const MAX_EDIT_LENGTH = 1000;
const MAX_COMPARISONS = 250_000;
const MIN_SIMILARITY = 0.4;

/**
 * For each new cell, the index of the old cell that it came from, or undefined if it was added. A
 * cell that has a match keeps its id, metadata and attachments. `traced` has, for each old cell, the
 * new one that an edit has left its first line in. Only that tells cells apart that look the same.
 */
export function pairCells(
  old: readonly TextCell[],
  next: readonly TextCell[],
  traced: readonly (number | undefined)[] = [],
): (number | undefined)[] {
  const origins: (number | undefined)[] = next.map(() => undefined);
  const taken = new Set<number>();
  const pair = (from: number | undefined, to: number): void => {
    if (from === undefined || taken.has(from) || origins[to] !== undefined) return;
    origins[to] = from;
    taken.add(from);
  };
  const left = () => ({
    olds: [...old.entries()].filter(([from]) => !taken.has(from)),
    nexts: [...next.entries()].filter(([to]) => origins[to] === undefined),
  });

  // Cells that stayed as they were.
  const [oldKeys, nextKeys] = [old.map(wholeKey), next.map(wholeKey)];
  for (const [from, to] of traced.entries()) {
    if (to !== undefined && oldKeys[from] === nextKeys[to]) pair(from, to);
  }
  for (const [index, key] of nextKeys.entries()) {
    if (old.length === next.length && key === oldKeys[index]) pair(index, index);
  }
  for (const [from, to] of commonIndexes(oldKeys, nextKeys)) pair(from, to);
  // Cells that moved, or that were written again without their outputs.
  for (const keyOf of [wholeKey, sourceKey]) {
    const { olds, nexts } = left();
    const byKey = new Map<string, number[]>();
    for (const [from, cell] of olds.toReversed()) {
      byKey.set(keyOf(cell), [...(byKey.get(keyOf(cell)) ?? []), from]);
    }
    for (const [to, cell] of nexts) pair(byKey.get(keyOf(cell))?.pop(), to);
  }
  // Cells that were edited.
  const { olds, nexts } = left();
  for (const { from, to } of similarPairs(olds, nexts)) pair(from, to);
  // Cells that were rewritten where they stood.
  for (const [to, { type }] of left().nexts) {
    const before = to === 0 ? -1 : origins[to - 1];
    if (before !== undefined && old[before + 1]?.type === type) pair(before + 1, to);
  }
  return origins;
}

function wholeKey(cell: TextCell): string {
  return JSON.stringify([sourceKey(cell), cell.outputs]);
}

function sourceKey({ type, source }: TextCell): string {
  return `${type} ${source}`;
}

function* commonIndexes(old: string[], next: string[]): Generator<[from: number, to: number]> {
  let [from, to] = [0, 0];
  const parts = diffArrays(old, next, { maxEditLength: MAX_EDIT_LENGTH }) ?? [];
  for (const { added, removed, count } of parts) {
    for (let n = 0; !added && !removed && n < count; n++) yield [from + n, to + n];
    if (!added) from += count;
    if (!removed) to += count;
  }
}

/** The pairs that share many of their words, the most alike first, and then the closest. */
function similarPairs(olds: [number, TextCell][], nexts: [number, TextCell][]) {
  if (olds.length * nexts.length > MAX_COMPARISONS) return [];
  const withWords = (cells: [number, TextCell][]) =>
    cells.map(([index, { source }]) => ({
      index,
      words: new Set(source.match(/[\p{L}\p{N}_]+/gu)),
    }));
  const targets = withWords(nexts);
  return withWords(olds)
    .flatMap(({ index: from, words }) =>
      targets.map(({ index: to, words: others }) => {
        const shared = [...words].filter((word) => others.has(word)).length;
        return { from, to, similarity: (2 * shared) / (words.size + others.size) };
      }),
    )
    .filter(({ similarity }) => similarity >= MIN_SIMILARITY)
    .sort(
      (a, b) => b.similarity - a.similarity || Math.abs(a.from - a.to) - Math.abs(b.from - b.to),
    );
}
