import fc from 'fast-check';
import { expect, test } from 'vitest';
import { commandKey } from './command-key.js';

test.each([
  [' npm run test 2>&1\n', 'npm test'],
  ['pytest -q', 'python3 -m pytest'],
  ['python -m pytest -vv', 'python3 -m pytest'],
  ['uv run pytest -q', 'uv run pytest'],
  ['.venv/bin/python -m pytest -q', '.venv/bin/python -m pytest'],
  ['go test -v ./...', 'go test ./...'],
  ['go test ./... -v', 'go test ./...'],
  ['cargo test -q', 'cargo test'],
])('%j is %j', (spelling, check) => {
  expect(commandKey(spelling, '/app')).toBe(commandKey(check, '/app'));
});

test.each(['web', './web/', '/app/web', '../app/web'])('cd %s names the folder', (folder) => {
  const key = commandKey(`cd ${folder} && npm test`, '/app');
  expect(key).toBe(commandKey('npm test', '/app/web'));
  expect(key).not.toBe(commandKey('npm test', '/app'));
});

test.each([
  ['bun test', 'bun run test'],
  ['pytest -q test_a.py', 'python3 -m pytest'],
  ['pytest --collect-only', 'python3 -m pytest'],
  ['cargo test -V', 'cargo test'],
  ["grep -q 'a  b' c", "grep -q 'a b' c"],
])('%j is not %j', (other, check) => {
  expect(commandKey(other, '/app')).not.toBe(commandKey(check, '/app'));
});

test('a line that joins a check to another command is never that check', () => {
  const check = fc.constantFrom('npm test', 'python3 -m pytest', 'go test ./...', 'cargo test');
  const joint = fc.constantFrom('||', '|', ';', '&', '\n', '2>&1 |', '-q ||', '#');
  const other = fc.oneof(
    fc.constantFrom('true', 'tail -5', 'cd .', 'true 2>&1'),
    fc.string({ minLength: 1 }).filter((text) => text.trim()),
  );
  const property = fc.property(check, joint, other, (command, between, rest) => {
    const lines = [`${command} ${between} ${rest}`, `${rest} ${between} ${command}`];
    const keys = lines.map((line) => commandKey(line, '/app'));
    expect(keys).not.toContain(commandKey(command, '/app'));
  });
  fc.assert(property, { numRuns: 500 });
});
