import { expect, test } from 'vitest';
import { CLONE, launch } from './support/command.js';
import { postgres } from './support/databases.js';
import { requireSandbox } from './support/sandbox.js';

test('no run is lost while workers are killed and frozen, and the database restarts', {
  timeout: 400_000,
}, async (context) => {
  await Promise.all([requireSandbox(context), postgres(context)]);
  const { code, stdout, stderr } = await launch(
    [process.execPath, 'bench/chaos.mjs', '15', '3', process.env.TENON_TEST_SEED ?? '1'],
    { cwd: CLONE, env: process.env },
  ).done;
  expect(code, stderr).toBe(0);
  expect(JSON.parse(stdout)).toMatchObject({
    runs: 15,
    faults: { kill: 1, freeze: 1, database: 1 },
  });
});
