const NUMBERED = /^(\d+)\|/m;

/** Throws when text has kept the line numbers that `read_file` shows, and the file has none. */
export function refuseLineNumbers(file: Buffer, text: string): void {
  const lines = text.trim().split('\n');
  const numberOf = (line = ''): number => Number(NUMBERED.exec(line)?.[1]);
  const first = numberOf(lines[0]);
  if (!lines.every((line, index) => numberOf(line) === first + index)) return;
  if (NUMBERED.test(file.toString())) return;
  throw new Error(
    `Every line starts with a number, like "${first}|". read_file adds those, and they are not ` +
      'part of the file. Nothing was written. Give the text without them; if they really are ' +
      'data, write it with run_command.',
  );
}
