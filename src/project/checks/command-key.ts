import { resolve } from 'node:path';

const LEADING_CD = /^cd +([\w./][\w./@-]*) *&& */;

/** Each leaves the tests that run, and the exit code, as they were. */
const SPELLINGS: [RegExp, string][] = [
  [/ 2>&1$/, ''],
  [/^(npm|pnpm|yarn) run test$/, '$1 test'],
  [/^python3? -m pytest\b/, 'pytest'],
  [/^((?:(?:\S+ -m|\w+ run) )?(?:pytest|unittest)|go test|cargo test) -[qv]+( |$)/, '$1$2'],
  [/^(go test \.\/\S+) -v$/, '$1'],
];

/**
 * The same for two ways to write one command in one folder, which is an absolute path. Any other
 * difference counts, so `npm test || true` and `npm test | tail` prove nothing about `npm test`.
 */
export function commandKey(command: string, folder: string): string {
  const line = command.trim();
  const plain = SPELLINGS.reduce(
    (text, [spelling, usual]) => text.replace(spelling, usual),
    line.replace(LEADING_CD, ''),
  );
  return `${resolve(folder, LEADING_CD.exec(line)?.[1] ?? '.')}\0${plain}`;
}
