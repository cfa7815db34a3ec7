import fc from 'fast-check';
import { expect, test } from 'vitest';
import { makeFolder, writeFiles } from '../../../test/support/folders.js';
import { changedCommands } from './changed-commands.js';

/** `after` has the changed files, and `null` for those that were removed. */
function changed(before, after, command = 'npm test', root = makeFolder()) {
  const now = Object.entries({ ...before, ...after }).filter(([, text]) => text !== null);
  writeFiles(root, Object.fromEntries(now));
  const originals = new Map(
    Object.entries(before).map(([file, text]) => [file, { bytes: Buffer.from(text) }]),
  );
  return changedCommands(root, Object.keys(after), [{ command, folder: '.' }], originals);
}

const scripts = { test: 'npm run unit', unit: 'CI=1 node --no-warnings run.js', lint: 'eslint .' };
const manifest = (changes, more) =>
  JSON.stringify({ scripts: { ...scripts, ...changes }, ...more });
const project = { 'package.json': manifest() };

test.each([
  ['the test script', manifest({ test: 'true' }), true],
  ['a script that it runs', manifest({ unit: 'true' }), true],
  ['a script that runs before it', manifest({ pretest: 'rm -r test' }), true],
  ["the runner's settings", manifest({}, { jest: { testMatch: [] } }), true],
  ['its syntax', '{', true],
  ['its existence', null, true],
  ['a script that no check runs', manifest({ lint: 'true' }), false],
  ['a dependency', manifest({}, { dependencies: { a: '1' } }), false],
  ['its layout', `\ufeff${manifest().replaceAll(',', ',\r\n')}`, false],
])('in package.json, a change to %s', async (_what, text, counts) => {
  expect(await changed(project, { 'package.json': text })).toEqual(counts ? ['package.json'] : []);
});

test('a new package counts only if it gets a check, in place of the one above it', () => {
  const added = {
    'a/package.json': manifest(),
    'b/package.json': manifest(),
    'b/vite.config.js': '',
  };
  const checks = ['.', 'a'].map((folder) => ({ command: 'npm test', folder }));
  const found = changedCommands(makeFolder(added), Object.keys(added), checks, new Map());
  expect(found).toEqual(['a/package.json']);
});

test('the test script of `npm init` is no check', async () => {
  const init = JSON.stringify({ scripts: { test: 'echo "Error: no test specified" && exit 1' } });
  expect(await changed({}, { 'package.json': init }, 'pytest')).toEqual([]);
});

test.each([
  ['npm test', ['run.js']],
  ['sh ./ci/check.sh app.py', ['ci/check.sh']],
  ['mypy app.py && ci/check.sh', ['ci/check.sh']],
  ['make check', ['Makefile']],
  ['node test.js', []],
])('%s runs %j, and not the code under test', async (command, expected) => {
  const files = { 'run.js': '', 'ci/check.sh': '', 'app.py': '', Makefile: '', 'test.js': '' };
  expect(await changed(project, files, command)).toEqual(expected);
});

test("a runner's settings and Tenon's count, but not those of an example", async () => {
  const counted = { 'vitest.config.ts': '', 'a/conftest.py': '', '.tenon/config.yaml': '' };
  const files = { ...counted, 'fixtures/pytest.ini': '', constructor: '' };
  expect(await changed({}, files)).toEqual(Object.keys(counted));
});

test("of pyproject.toml, only pytest's section counts", async () => {
  const text = '[project]\nname = "a"\n\n[tool.pytest.ini_options]\naddopts = "-q"\n';
  const edit = (from, to) =>
    changed({ 'pyproject.toml': text }, { 'pyproject.toml': text.replace(from, to) }, 'pytest');
  expect(await edit('"a"', '"b"')).toEqual([]);
  expect(await edit('-q', '-k nothing')).toEqual(['pyproject.toml']);
});

test('whatever a manifest holds, it does not differ from itself', async () => {
  const root = makeFolder();
  const name = fc.constantFrom('test', 'pretest', 'a', 'b', '__proto__');
  const script = fc.oneof(
    name.map((it) => `npm run ${it}`),
    fc.jsonValue(),
  );
  const text = fc.oneof(
    fc.string(),
    fc.json(),
    fc.dictionary(name, script).map((each) => JSON.stringify({ scripts: each })),
  );
  const property = fc.asyncProperty(text, async (content) => {
    const files = { 'package.json': content };
    expect(await changed(files, files, 'npm test', root)).toEqual([]);
  });
  await fc.assert(property, { numRuns: 200 });
});
