import { expect, test } from 'vitest';
import { collect } from '../../test/support/runs.js';
import { EventQueue } from './event-queue.js';

test('a slow reader gets every character of the text, in few events', async () => {
  const queue = new EventQueue();
  const pieces = Array.from({ length: 10_000 }, (_, n) => `${n} `);
  for (const text of pieces) queue.push({ type: 'text.delta', path: '/', text });
  queue.push({ type: 'run.finished', path: '/' });
  queue.close();

  const events = await collect(queue);
  expect(events.length).toBeLessThan(300);
  expect(events.pop().type).toBe('run.finished');
  expect(events.map(({ text }) => text).join('')).toBe(pieces.join(''));
});
