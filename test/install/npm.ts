import { join } from 'node:path';
import { expect } from 'vitest';
import { CLONE, launch } from '../support/command.js';
import { makeFolder } from '../support/folders.js';

export const forNpm = { ...JSON.parse(process.env.TENON_TEST_NPM_ENV), PATH: process.env.PATH };

export async function run(cwd, ...command) {
  const { code, stdout, stderr } = await launch(command, { cwd, env: forNpm }).done;
  expect(code, stdout + stderr).toBe(0);
  return stdout;
}

export async function pack() {
  const folder = makeFolder();
  const name = await run(CLONE, 'npm', 'pack', '--silent', '--pack-destination', folder);
  return join(folder, name.trim());
}
