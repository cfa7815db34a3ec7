// Git detects a move only once it is staged. Until then it is a deleted file and an untracked one.

/** As in git, a file was moved if at least this share of it is the same. */
const MIN_SIMILARITY = 0.5;

/** Pairs each deleted file with the most similar new one. Both maps go from a path to its text. */
export function findMoves(
  deleted: ReadonlyMap<string, string>,
  added: ReadonlyMap<string, string>,
): { from: string; to: string }[] {
  const unpaired = new Map([...added].map(([path, text]) => [path, linesOf(text)]));
  return [...deleted].flatMap(([from, text]) => {
    const old = linesOf(text);
    const [best] = [...unpaired]
      .map(([to, lines]) => ({ to, share: similarity(old, lines) }))
      .filter(({ share }) => share >= MIN_SIMILARITY)
      .sort((a, b) => b.share - a.share);
    if (!best) return [];
    unpaired.delete(best.to);
    return { from, to: best.to };
  });
}

function linesOf(text: string): Set<string> {
  return new Set(text.split('\n').filter((line) => line.trim() !== ''));
}

function similarity(a: Set<string>, b: Set<string>): number {
  return [...a].filter((line) => b.has(line)).length / Math.max(a.size, b.size, 1);
}
