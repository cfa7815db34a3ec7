export function counted(count: number, one: string, many = `${one}s`): string {
  return `${grouped(count)} ${count === 1 ? one : many}`;
}

/** The first few names, and how many others there are. */
export function someOf(names: readonly string[], limit: number): string {
  const others = names.length > limit ? ` and ${names.length - limit} more` : '';
  return names.slice(0, limit).join(', ') + others;
}

export function sizeInWords(bytes: number): string {
  return bytes < 1e9 ? `${Math.ceil(bytes / 1e6)} MB` : `${(bytes / 1e9).toFixed(1)} GB`;
}

/** The first `toLocaleString` of a process loads locale data, which most starts can do without. */
export function grouped(count: number): string {
  return count < 1_000 ? String(count) : count.toLocaleString('en');
}

/** Whether every paragraph of `answer` occurs in `said`, ignoring whitespace. */
export function isSaid(answer: string, said: string): boolean {
  const squeezed = (text: string) => text.replace(/\s+/g, '');
  const all = squeezed(said);
  return answer.split('\n\n').every((paragraph) => all.includes(squeezed(paragraph)));
}
