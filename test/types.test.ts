import { join } from 'node:path';
import { expect, test } from 'vitest';
import { CLONE, launch } from './support/command.js';

test('types flow through compositions, and a mismatch is a compile error', async () => {
  const tsc = [
    process.execPath,
    join(CLONE, 'node_modules/typescript/bin/tsc'),
    '-p',
    'test/types',
  ];
  const { code, stdout } = await launch(tsc, { cwd: CLONE, env: process.env }).done;
  expect({ code, stdout }).toEqual({ code: 0, stdout: '' });
});
