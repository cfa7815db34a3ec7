import { setTimeout as sleep } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { expect, test } from 'vitest';
import { pause, withDeadline, within } from './abort.js';

test('a wait longer than a timer can hold does not end at once', async () => {
  expect(await within(sleep(20, 'Done'), Number.POSITIVE_INFINITY)).toBe('Done');
});

test('a failure within the time reaches the caller, and a later one reaches nobody', async () => {
  const failing = (ms) => sleep(ms).then(() => Promise.reject(new Error('Lost')));
  await expect(within(failing(1), 2_000)).rejects.toThrow('Lost');
  expect(await within(failing(20), 1)).toBeUndefined();
  await sleep(40);
});

test('a deadline beside another signal outlasts a garbage collection', async () => {
  setFlagsFromString('--expose-gc');
  const deadline = { ms: 100, reason: 'Late', signal: new AbortController().signal };
  const waiting = withDeadline(deadline, (signal) => pause(60_000, signal));
  const outcome = expect(waiting).rejects.toThrow('Late');
  await sleep(1);
  runInNewContext('gc')();
  await outcome;
});
