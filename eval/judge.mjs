// The tasks, and whether a folder solves one.
import { spawnSync } from 'node:child_process';
import { cpSync, symlinkSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { CLONE, makeFolder, writeFiles } from '../bench/scratch.mjs';
import go from './tasks/go.mjs';
import javascript from './tasks/javascript.mjs';
import python from './tasks/python.mjs';
import typescript from './tasks/typescript.mjs';

/** Each has the `files` that the agent gets, `hidden` ones that are added for its `check`, and a `solution`. */
export const TASKS = { ...python, ...javascript, ...typescript, ...go };

const bin = makeFolder();
symlinkSync(join(CLONE, 'node_modules/typescript/bin/tsc'), join(bin, 'tsc'));

export const PATH = [bin, process.env.PATH].join(delimiter);

const home = makeFolder();

/** On a copy, so that the checks leave nothing where an agent works. */
export function judge({ hidden, check }, folder) {
  const cwd = makeFolder();
  cpSync(folder, cwd, { recursive: true });
  writeFiles(cwd, hidden);
  const { status, stdout, stderr } = spawnSync('sh', ['-c', check], {
    cwd,
    env: { PATH, HOME: home },
    timeout: 120_000,
    encoding: 'utf8',
  });
  return { isSolved: status === 0, output: stdout + stderr };
}
