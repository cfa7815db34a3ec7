import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { within } from './abort.js';

test('a wait longer than a timer can hold does not end at once', async () => {
  expect(await within(sleep(20, 'Done'), Number.POSITIVE_INFINITY)).toBe('Done');
});

test('a failure within the time reaches the caller, and a later one reaches nobody', async () => {
  const failing = (ms) => sleep(ms).then(() => Promise.reject(new Error('Lost')));
  await expect(within(failing(1), 2_000)).rejects.toThrow('Lost');
  expect(await within(failing(20), 1)).toBeUndefined();
  await sleep(40);
});
