/** One word of a shell command, whatever it holds. */
export function shellWord(word: string): string {
  return /^[\w@%+:,./-][\w@%+:,./=-]*$/.test(word) && !/^\w+=/.test(word)
    ? word
    : `'${word.replaceAll("'", "'\\''")}'`;
}
