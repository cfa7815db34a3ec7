import { describe, expect, test } from 'vitest';
import { makeFolder } from '../../../test/support/folders.js';
import { detectChecks } from './detect-checks.js';

const detect = (files, ...changed) =>
  detectChecks(makeFolder(files), changed).map(({ command, folder }) => `${folder}: ${command}`);

const manifest = (scripts = { test: 'node --test' }, more = {}) =>
  JSON.stringify({ scripts, ...more });

describe('JavaScript', () => {
  test.each([
    ['package-lock.json', 'npm test'],
    ['pnpm-lock.yaml', 'pnpm test'],
    ['pnpm-workspace.yaml', 'pnpm test'],
    ['yarn.lock', 'yarn test'],
    ['bun.lock', 'bun run test'],
    ['bun.lockb', 'bun run test'],
  ])('%s at the root means %s, in a workspace too', (lockfile, command) => {
    const files = { 'package.json': manifest(), 'web/package.json': manifest(), [lockfile]: '' };
    expect(detect(files, 'a.js', 'web/a.js')).toEqual([`.: ${command}`, `web: ${command}`]);
  });

  test('packageManager comes before a lockfile', () => {
    const chosen = manifest(undefined, { packageManager: 'yarn@4.1.0' });
    expect(detect({ 'package.json': chosen, 'bun.lock': '' }, 'a.js')).toEqual(['.: yarn test']);
  });

  test.each([
    [{ test: 'echo "Error: no test specified" && exit 1' }, []],
    [{ test: ' ' }, []],
    [{ build: 'tsc' }, []],
    [{ test: 'node --test --watch' }, []],
    [{ test: 'mocha -w' }, []],
    [{ test: 'nodemon test.js' }, []],
    [{ test: 'jest --watchAll=false' }, ['.: npm test']],
    [{ test: 'jest --watchAll' }, ['.: npm test -- --watch=false --watchAll=false']],
    [{ test: 'vitest watch' }, ['.: npm test -- --run']],
    [{ test: 'vitest dev' }, ['.: npm test -- --run']],
    [{ test: 'ng test' }, ['.: npm test -- --watch=false']],
    [{ test: 'ng test --no-watch' }, ['.: npm test']],
    [{ test: 'npm run unit', unit: 'jest --watch' }, []],
    [{ test: 'npm run unit', unit: 'jest' }, ['.: npm test']],
    [{ test: 'jest --watch', 'test:ci': 'jest' }, ['.: npm run test:ci']],
  ])('with the scripts %j it runs %j', (scripts, expected) => {
    expect(detect({ 'package.json': manifest(scripts) }, 'a.js')).toEqual(expected);
  });

  test("a workspace's lockfile counts wherever it lies above the package", () => {
    const files = { 'web/pnpm-lock.yaml': '', 'web/packages/a/package.json': manifest() };
    expect(detect(files, 'web/packages/a/a.js')).toEqual(['web/packages/a: pnpm test']);
  });

  test('a byte order mark does no harm', () => {
    expect(detect({ 'package.json': `\ufeff${manifest()}` }, 'a.js')).toEqual(['.: npm test']);
  });

  test.each(['{ "scripts": ', 'null', '\0'])(
    'the manifest %j counts if the run broke it',
    (text) => {
      expect(detect({ 'package.json': text }, 'a.js')).toEqual([]);
      expect(detect({ 'package.json': text }, 'package.json')).toEqual(['.: npm test']);
    },
  );
});

describe('Python', () => {
  const plain = 'def test_a(): pass\n';
  const unittest = 'import unittest\nclass A(unittest.TestCase): pass\n';

  test.each([
    [{ 'pytest.ini': '' }, 'python3 -m pytest'],
    [{ 'pyproject.toml': '[tool.pytest.ini_options]' }, 'python3 -m pytest'],
    [{ 'pyproject.toml': 'dev = ["pytest"]', 'uv.lock': '' }, 'uv run pytest'],
    [{ 'conftest.py': '', '.venv/bin/python': '' }, '.venv/bin/python -m pytest'],
    [{ 'tests/test_a.py': plain }, 'python3 -m pytest'],
    [{ 'tests/test_a.py': unittest }, 'python3 -m unittest discover -s tests'],
    [{ 'test_a.py': Buffer.from(`\ufeff${plain}`, 'utf16le') }, 'python3 -m pytest'],
  ])('%j means %s', (files, command) => {
    expect(detect(files, 'a.py')).toEqual([`.: ${command}`]);
  });

  test('without tests there is no check', () => {
    expect(detect({ 'pyproject.toml': '[project]' }, 'a.py')).toEqual([]);
  });
});

describe('Go', () => {
  const sources = (paths) => Object.fromEntries(paths.map((path) => [path, 'package x\n']));

  test('tests the changed folders of the module', () => {
    const changed = ['api/a/a.go', 'api/a/a_test.go', 'api/b/c/c.go'];
    const files = { 'api/go.mod': '', ...sources([...changed, 'api/d/d.go']) };
    expect(detect(files, ...changed)).toEqual(['api: go test ./a/... ./b/c/...']);
  });

  test.each([
    ['main.go'],
    ['go.mod'],
    ['a/page.html'],
    ['a b/a.go'],
    ['$(id)/a.go'],
    ['_examples/a.go'],
    ['a/testdata/a.go'],
    ['vendor/a/a.go'],
    ['a/a_windows.go'],
    [...'abcdefghi'].map((name) => `${name}/a.go`),
  ])('tests the whole module for %s', (...changed) => {
    expect(detect({ 'go.mod': '', ...sources(changed) }, ...changed)).toEqual(['.: go test ./...']);
  });

  test.each(['gone/a.go', 'tools/a.go'])('%s may leave its folder nothing to build', (path) => {
    const files = { 'go.mod': '', 'tools/a.go': '//go:build ignore\npackage main\n' };
    expect(detect(files, path)).toEqual(['.: go test ./...']);
  });
});

describe('in a repository of many packages', () => {
  const files = {
    'package.json': manifest(undefined, { workspaces: ['packages/*'] }),
    'packages/a/package.json': manifest(),
    'packages/a/test/fixtures/app/package.json': manifest(),
    'packages/b/package.json': manifest(),
    'packages/untested/package.json': '{}',
    'rust/Cargo.toml': '[workspace]',
    'rust/core/Cargo.toml': '[package]',
    'both/Cargo.toml': '[package]',
    'both/pytest.ini': '',
  };

  test.each([
    [['packages/a/src/a.ts', 'packages/a/b.css'], ['packages/a: npm test']],
    [
      ['packages/a/a.ts', 'packages/b/b.ts'],
      ['packages/a: npm test', 'packages/b: npm test'],
    ],
    [['packages/untested/a.ts'], ['.: npm test']],
    [['packages/removed/package.json'], ['.: npm test']],
    [['packages/a/test/fixtures/app/a.js'], ['packages/a: npm test']],
    [['rust/core/src/lib.rs'], ['rust/core: cargo test']],
    [['rust/Cargo.lock'], ['rust: cargo test']],
    [['both/a.py'], ['both: python3 -m pytest']],
    [['both/schema.sql'], ['both: python3 -m pytest', 'both: cargo test']],
  ])('%j calls for %j', (changed, expected) => {
    expect(detect(files, ...changed)).toEqual(expected);
  });
});
