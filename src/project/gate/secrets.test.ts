import { expect, test } from 'vitest';
import { git, makeRepository } from '../../../test/support/folders.js';
import { openProject } from '../../../test/support/local-project.js';

async function searches(npmrc, remote) {
  const root = makeRepository({ 'a.txt': 'example\n', '.npmrc': npmrc });
  const project = openProject(root, { permissions: 'ask' });
  git(project.cwd, 'remote', 'add', 'origin', remote);
  const text = async (name, input) => (await project.call(name, input)).text;
  return {
    grep: await text('run_command', { command: 'grep -r example .' }),
    search: await text('search', { pattern: 'example' }),
    searchInGit: await text('search', { pattern: 'example', path: '.git', glob: 'config' }),
  };
}

test('a search goes through settings that hold no token', async () => {
  const found = await searches(`_authToken=$\{TOKEN}\n`, 'https://me@example.invalid/x');
  expect(found.grep).toMatch(/a.txt:example.*Exit code 0/s);
  expect(found.search).toBe('a.txt:1:example');
});

test('a search stays out of an .npmrc that holds a token', async () => {
  const found = await searches('//example.invalid/:_authToken=fake\n', 'git@example.invalid:x');
  expect(found.grep).toMatch(/^Refused.*would search \.npmrc/);
  expect(found.search).toBe('a.txt:1:example\n[Left out, as they may hold secrets: .npmrc]');
});

test("a search stays out of git's config when a remote's address holds a token", async () => {
  const found = await searches('', 'https://me:fake@example.invalid/x');
  expect(found.grep).toMatch(/^Refused.*would search \.git\/config/);
  expect(found.searchInGit).toBe('No matches.\n[Left out, as they may hold secrets: .git/config]');
});
