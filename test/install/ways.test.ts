// Each way of getting Tenon, tried outside this checkout. It needs a package registry, and the
// ways that go through git see only what is committed.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { CLONE, newUserWithModel } from '../support/command.js';
import { git, makeFolder, writeFiles } from '../support/folders.js';
import { call } from '../support/runs.js';
import { forNpm, pack, run } from './npm.js';

/** The task uses SQLite, ripgrep, the shell parser and a provider: all that is loaded lazily. */
async function expectToRunATask(command, { cwd, env = {} } = {}) {
  const script = [
    call('search', { pattern: 'old' }),
    call('edit_file', { path: 'a.txt', old_text: 'old', new_text: 'new' }),
    call('run_command', { command: 'cat a.txt' }),
    { text: 'Done' },
  ];
  const user = await newUserWithModel(script, { command, files: { 'a.txt': 'old\n' } });
  writeFiles(user.tenonHome, { 'config.yaml': 'maxCost: 5' });
  const options = {
    cwd: cwd ?? user.project,
    env: { ...user.env, ...env, TENON_HOME: user.tenonHome },
  };
  const { code, stdout, stderr } = await user.start(['-p', 'Go', '--cwd', user.project], options)
    .done;

  expect([code, stdout], stderr).toEqual([0, 'Done\n']);
  expect(user.requests[3].toolResults.map(({ text }) => text).join()).toMatch(/a\.txt.*new\n/s);
  expect(readFileSync(join(user.project, 'a.txt'), 'utf8')).toBe('new\n');
}

test('in a fresh clone, npm start is the only command needed', async () => {
  const cwd = makeFolder();
  git(cwd, 'clone', '--quiet', CLONE, '.');
  // npm keeps its own settings and cache, and Tenon gets a new home.
  const { HOME, ...rest } = forNpm;
  const env = {
    npm_config_userconfig: `${HOME}/.npmrc`,
    npm_config_cache: `${HOME}/.npm`,
    ...rest,
  };
  await expectToRunATask(['npm', 'start', '--silent', '--'], { cwd, env });
  expect(git(cwd, 'status', '--porcelain')).toBe('');
});

test('a packed tarball installs the command', async () => {
  const prefix = makeFolder();
  await run(prefix, 'npm', 'install', '--global', '--prefix', prefix, await pack());
  await expectToRunATask([join(prefix, 'bin/tenon')]);
});

describe('a git URL', () => {
  test('installs the command', async () => {
    const prefix = makeFolder();
    const flags = ['--global', '--install-links', '--prefix', prefix];
    await run(prefix, 'npm', 'install', ...flags, `git+file://${CLONE}`);
    await expectToRunATask([join(prefix, 'bin/tenon')]);
  });

  test('installs into a project', async () => {
    const app = makeFolder({ 'package.json': '{}' });
    await run(app, 'npm', 'install', `git+file://${CLONE}`);
    await expectToRunATask([join(app, 'node_modules/.bin/tenon')]);
  });
});
