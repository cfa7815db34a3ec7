import { spawnSync } from 'node:child_process';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { commandKey, WatchedLine } from './watched-line.js';

const watch = (line, own = []) => new WatchedLine(line, '/app', (it) => own.includes(it));

test.each([
  ['f=/tmp/out.txt; grep -c ok $f; grep -n "^not ok" $f | head -30', true],
  ['cat a.js > b.js', false],
  ['echo $(pip install x)', false],
  ['ls && pip install x', false],
  ['for f in *; do rm $f; done', false],
])('%j only reads: %s', (line, onlyReads) => {
  expect(watch(line).onlyReads).toBe(onlyReads);
});

test.each([
  ['npm run test', 'npm test'],
  ['CI=1 timeout 60 npm test', 'npm test'],
  ['pytest -q -x --tb=short', 'python3 -m pytest'],
  ['python -m pytest -vv', '.venv/bin/python -m pytest'],
  ['uv run pytest -q', 'uv run pytest'],
  ['go test -v -count=1 ./...', 'go test ./...'],
  ['cargo test -q', 'cargo test'],
  ['ctest --test-dir build --output-on-failure', 'ctest --test-dir build'],
])('%j is %j', (spelling, check) => {
  expect(commandKey(spelling, '/app')).toBe(commandKey(check, '/app'));
});

test.each([
  ['bun test', 'bun run test'],
  ['pytest -q test_a.py', 'python3 -m pytest'],
  ['pytest --collect-only', 'python3 -m pytest'],
  ['pytest', 'PYTHONPATH=src python3 -m pytest'],
  ['npm test -v', 'npm test'],
  ['cargo test -V', 'cargo test'],
  ['SKIP=1 npm test', 'npm test'],
])('%j is not %j', (other, check) => {
  expect(commandKey(other, '/app')).not.toBe(commandKey(check, '/app'));
});

test.each([
  ['cd web && npm test 2>&1 | tail', true],
  ['source .venv/bin/activate; pytest > /tmp/out; cat /tmp/out', true],
  ['sed -i s/a/b/ a.js && npm test', true],
  ['npm test && sed -i s/a/b/ a.js', false],
  ['npm test; echo x > a.js', false],
  ['export SKIP=1; npm test', false],
])('%j counts: %s', (line, isClean) => {
  expect(watch(line).watchedCommands).toMatchObject([{ isClean }]);
});

test.each(['npm test &', 'echo npm test', 'for a in b; do npm test; done', 'npm test |', 'ls'])(
  '%j is left as it is',
  (line) => {
    expect(watch(line)).toMatchObject({ script: line, watchedCommands: [] });
  },
);

test("a watched line prints and ends as it would have, and tells its check's exit code", () => {
  const other = fc.constantFrom('true', 'false', 'echo a', 'cat');
  const joint = fc.constantFrom('||', '&&', '|', ';', '\n');
  const cases = fc.tuple(
    fc.constantFrom(0, 3),
    fc.constantFrom('', ' 2>&1', ' >/dev/null'),
    joint,
    other,
    fc.integer({ min: 1, max: 9 }),
  );
  const run = (script) => spawnSync('bash', ['-c', script], { encoding: 'utf8', input: '' });
  const property = fc.property(cases, ([code, redirect, between, rest, size]) => {
    const check = `sh -c 'trap "" PIPE; echo out 2>&-; exit ${code}'`;
    const line = `${check}${redirect} ${between} ${rest}`;
    const watched = watch(line, [check]);
    const [plain, { stdout, status }] = [run(line), run(watched.script)];
    const pieces = stdout.match(new RegExp(`.{1,${size}}`, 'gs')) ?? [];
    expect([pieces.map(watched.filter).join(''), status]).toEqual([plain.stdout, plain.status]);
    expect(watched.watchedCommands).toMatchObject([{ exitCode: code, folder: process.cwd() }]);
  });
  fc.assert(property, { numRuns: 60 });
});
