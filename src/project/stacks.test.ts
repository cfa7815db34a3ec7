import { join } from 'node:path';
import { expect, test } from 'vitest';
import { makeFolder } from '../../test/support/folders.js';
import { detectStacks } from './stacks.js';

function detect(files, start = '.') {
  const root = makeFolder(files);
  const { stacks, warnings } = detectStacks(
    { root, cwd: join(root, start) },
    makeFolder({ pnpm: '', bun: '', poetry: '', uv: '' }),
  );
  return { stacks, warnings };
}

const node = (more) => ({
  'package.json': JSON.stringify({ scripts: { test: 'vitest' }, ...more }),
});

test.each([
  [node(), 'JavaScript, npm', 'npm test'],
  [node({ scripts: { test: 'echo "Error: no test specified" && exit 1' } }), 'JavaScript, npm'],
  [node({ scripts: null, dependencies: 3 }), 'JavaScript, npm'],
  [node({ devDependencies: { typescript: '5' } }), 'TypeScript, npm', 'npm test'],
  [{ ...node({ packageManager: 'pnpm@9.0.0' }), 'yarn.lock': '' }, 'JavaScript, pnpm', 'pnpm test'],
  [{ ...node(), 'bun.lock': '', 'tsconfig.json': '' }, 'TypeScript, bun', 'bun run test'],
  [{ 'package.json': '\ufeff{\r\n"scripts": {"test": "x"}}' }, 'JavaScript, npm', 'npm test'],
  [{ 'pyproject.toml': '[project]\n# no pytest yet' }, 'Python'],
  [{ 'pyproject.toml': '[tool.pytest.ini_options]' }, 'Python', 'python3 -m pytest'],
  [{ 'pyproject.toml': '[tool.poetry]', 'conftest.py': '' }, 'Python, poetry', 'poetry run pytest'],
  [{ 'pyproject.toml': 'dev = ["pytest"]', 'uv.lock': '' }, 'Python, uv', 'uv run pytest'],
  [{ 'go.mod': 'module x' }, 'Go', 'go test ./...'],
  [{ 'Cargo.toml': '[package]' }, 'Rust', 'cargo test'],
])('knows the toolchain of %j', (files, summary, testCommand) => {
  const [manifest] = Object.keys(files);
  expect(detect(files)).toEqual({ stacks: [{ manifest, summary, testCommand }], warnings: [] });
});

test("looks in the starting folder, then the root, and uses the root's lockfile", () => {
  const files = { 'go.mod': '', 'pnpm-lock.yaml': '', 'web/package.json': '{}' };
  expect(detect(files, 'web').stacks).toMatchObject([
    { manifest: 'web/package.json', summary: 'JavaScript, pnpm' },
    { manifest: 'go.mod' },
  ]);
});

test.each([
  ['{ "scripts": ', /is not a valid JSON object/],
  ['null', /is not a valid JSON object/],
  [Buffer.from('\ufeff{}', 'utf16le'), /is saved as UTF-16/],
])('warns of a broken manifest, and goes on', (content, warning) => {
  expect(detect({ 'package.json': content })).toEqual({
    stacks: [{ manifest: 'package.json', summary: 'JavaScript' }],
    warnings: [expect.stringMatching(warning)],
  });
});
