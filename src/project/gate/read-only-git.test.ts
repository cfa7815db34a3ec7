import { chmodSync, existsSync, readFileSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { git, makeFolder, makeRepository, writeFiles } from '../../../test/support/folders.js';
import { openProject, projectWith } from '../../../test/support/local-project.js';

const ASK = { permissions: 'ask' };
const run = async (project, command) => (await project.call('run_command', { command })).text;

/** A changed repository that includes `config`, in which SPY is a program that leaves a mark. */
function including(config) {
  const root = makeRepository({ a: '1\n', '.gitattributes': 'a diff=x filter=x\n' });
  const spy = join(root, 'hooks/post-index-change');
  writeFiles(root, {
    a: '2\n',
    '.gitconfig': config.replace('SPY', spy),
    'hooks/post-index-change': '#!/bin/sh\ntouch "$0.ran"\n',
  });
  chmodSync(spy, 0o755);
  git(root, 'config', 'include.path', '../.gitconfig');
  return { project: openProject(root, ASK), hasRun: () => existsSync(`${spy}.ran`) };
}

test.each([
  ['git status', '[core]\nfsmonitor = SPY'],
  ['git diff', '[diff]\nexternal = SPY'],
  ['git blame a', '[diff "x"]\ntextconv = SPY'],
  ['git diff --stat', '[filter "x"]\nclean = SPY'],
  ['git log', '[gpg "ssh"]\nprogram = SPY'],
  ['git diff', '[core]\nhooksPath = hooks'],
  ['git show', '[remote "o"]\npromisor = true\nuploadpack = SPY'],
])('asks about %s when the repository includes %j', async (command, config) => {
  const { project, hasRun } = including(config);
  expect(await run(project, command)).toMatch(/^Refused.*git would run the program/);
  expect(hasRun()).toBe(false);
});

test('does not ask about a program that the command would not run', async () => {
  const { project, hasRun } = including('[gpg]\nprogram = SPY\n[core]\nfsmonitor = false');
  expect(await run(project, 'git diff')).toMatch(/\+2\nExit code 0/);
  expect(hasRun()).toBe(false);
});

test("starts git with the project's environment, and not Tenon's", async () => {
  const trace = join(makeFolder(), 'trace');
  const env = { ...process.env, GIT_TRACE: trace };
  expect(
    await run(openProject(makeRepository({ '.env': 'A' }), { env, ...ASK }), 'git show'),
  ).toMatch(/^Refused/);
  expect(readFileSync(trace, 'utf8')).toContain('--name-status');
});

test.each(['workspace', 'full'])(
  'a diff under %s leaves the index alone, and sees no change in a touched file',
  async (permissions) => {
    const project = openProject(makeRepository({ a: '1\n', b: '1\n' }), { permissions });
    utimesSync(join(project.cwd, 'a'), 1, 1);
    const index = project.read('.git/index', 'hex');
    expect(await run(project, 'git diff --quiet && git diff --stat')).toBe('Exit code 0.');
    writeFiles(project.cwd, { b: '2\n' });
    expect(await run(project, 'git diff --name-only')).toBe('b\nExit code 0.');
    expect(await run(project, 'git diff --exit-code')).toMatch(/\+2\nExit code 1/);
    expect(project.read('.git/index', 'hex')).toBe(index);
  },
);

test('a command that stages files before its diff uses the real index', async () => {
  const project = openProject(makeRepository(), { permissions: 'full' });
  await run(project, 'touch a && git add a && git diff --cached');
  expect(git(project.cwd, 'status', '--short')).toBe('A  a\n');
});

test('a path that looks like a file at a revision hides no secret', async () => {
  const project = openProject(makeRepository({ '.env': 'KEY', 'x:y/.env': 'KEY' }), ASK);
  for (const operands of ['-- x:y/..', 'x:y/..', 'x:y']) {
    expect(await run(project, `git show ${operands}`)).toMatch(/^Refused.*may hold secrets/);
  }
});

test('outside a repository, git says so itself', async () => {
  expect(await run(projectWith({}), 'git status; git show')).toMatch(/^fatal: not a git repo/);
});
