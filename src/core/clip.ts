/** Shortens text to about `limit` characters by dropping its middle, and says how much is gone. */
export function clipMiddle(text: string, limit: number): string {
  if (text.length <= limit) return text;
  const half = Math.floor(limit / 2);
  // Half of a surrogate pair is invalid in a request, so neither cut may leave one.
  const head = text.slice(0, half).replace(/[\ud800-\udbff]$/, '');
  const tail = text.slice(text.length - half).replace(/^[\udc00-\udfff]/, '');
  const omitted = text.length - head.length - tail.length;
  return `${head}\n[${omitted} characters omitted]\n${tail}`;
}

/** The start of a text on one line, for titles and progress. */
export function preview(text: string, limit: number): string {
  const line = text
    .slice(0, limit * 20)
    .replace(/\s+/g, ' ')
    .trim();
  const characters = [...line];
  return characters.length <= limit ? line : `${characters.slice(0, limit - 1).join('')}…`;
}
