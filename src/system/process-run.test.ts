import { expect, it } from 'vitest';
import { makeFolder } from '../../test/support/folders.js';
import { runProgram } from './process-run.js';

const options = { cwd: makeFolder(), env: process.env, timeoutMs: 30_000, maxBytes: 1_000 };
const shell = (script, extra) => runProgram('sh', ['-c', script], { ...options, ...extra });

it('returns the exit code and both streams', async () => {
  const expected = { code: 3, stdout: Buffer.from('out\n'), stderr: 'err\n', truncated: false };
  expect(await shell('echo out; echo err >&2; exit 3')).toEqual(expected);
});

it('stops a program that prints too much, and keeps the start', async () => {
  expect(await shell('yes', { maxBytes: 4 })).toMatchObject({
    stdout: Buffer.from('y\ny\n'),
    truncated: true,
  });
});

it('rejects on a timeout, even while a child holds its output open', async () => {
  await expect(shell('sleep 600 &', { timeoutMs: 50 })).rejects.toThrow('did not finish in 0.05 s');
});

it('rejects on an abort', async () => {
  await expect(shell('sleep 600', { signal: AbortSignal.timeout(20) })).rejects.toThrow(
    'interrupted',
  );
  await expect(shell('true', { signal: AbortSignal.abort() })).rejects.toThrow('interrupted');
});

it('tells a missing program from a missing folder', async () => {
  await expect(runProgram('no-such-program', [], options)).rejects.toThrow('not installed');
  await expect(shell('true', { cwd: `${options.cwd}/gone` })).rejects.toThrow('does not exist');
});
