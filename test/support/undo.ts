import { mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { contentsOf } from '../fixtures/undo-project.js';
import { fileAppears, newUserWithModel } from './command.js';
import { git, writeFiles } from './folders.js';
import { call } from './runs.js';
import { requireSandbox } from './sandbox.js';

export const FILES = { '.gitignore': 'node_modules\n', 'a.txt': 'A\n', 'b.txt': 'B\n' };

export const done = { text: 'Done.' };
export const shell = (command, more) => call('run_command', { command, ...more });
export const write = (path, content) => call('write_file', { path, content });

/** Waits for `release(name)`. It then lasts over a second, so that it is never a quick command. */
export const held = (name = 'command') =>
  `touch node_modules/${name}.began; until [ -e node_modules/${name}.go ]; do sleep 0.05; done; sleep 1.1`;

/** A user whose commands run in the default sandbox, with what the tests of undo look at. */
export async function undoUser(context, script, { files = FILES, ...options } = {}) {
  await requireSandbox(context);
  const user = await newUserWithModel(script, { files, ...options });
  // Undo does not record this folder, so a test and a command can signal to each other there.
  const signals = join(user.project, 'node_modules');
  mkdirSync(signals);
  return Object.assign(user, {
    began: (name = 'command') => fileAppears(signals, `${name}.began`),
    release: (name = 'command') => writeFiles(signals, { [`${name}.go`]: '' }),
    save: (saved) => writeFiles(user.project, saved),
    git: (...args) => git(user.project, ...args),
    files: () => filesIn(user.project),
    /** Runs a task that must succeed. */
    async task(...args) {
      expect(await user.tenon('-p', ...args)).toMatchObject({ code: 0 });
    },
    /** On a busy machine any command can be slow, and then the user has to confirm its changes. */
    async undoAll(...flags) {
      const first = await user.tenon('undo', ...flags);
      return first.stdout.includes('--force') ? user.tenon('undo', '--force', ...flags) : first;
    },
  });
}

/** The files below a folder, without `.git` and `node_modules`. */
export function filesIn(folder) {
  const isKept = ([path, content]) => content !== '/' && !path.startsWith('node_modules');
  return Object.fromEntries(Object.entries(contentsOf(folder)).filter(isKept));
}

/** HEAD, every ref, the stashes and the index. It throws if an object behind them is missing. */
export function gitState(folder) {
  git(folder, 'fsck', '--no-dangling', '--no-progress');
  return {
    head: git(folder, 'rev-parse', 'HEAD', '--symbolic-full-name', 'HEAD'),
    refs: git(folder, 'for-each-ref'),
    stashes: git(folder, 'stash', 'list', '--format=%H %s'),
    index: git(folder, 'ls-files', '--stage'),
  };
}

/** The contents of every file below a folder, as bytes. */
export function bytesBelow(folder) {
  return readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map(({ parentPath, name }) => readFileSync(join(parentPath, name)));
}
