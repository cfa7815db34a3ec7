import { expect, onTestFinished, test, vi } from 'vitest';
import { LiveProgress } from './live-progress.js';

const envelope = { threadId: 't', runId: 'r', path: '/' };

test('a watcher that connects during a wait for a retry is told what is left of it', () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const progress = new LiveProgress();
  const wait = { type: 'model.retrying', reason: 'Overloaded.', ...envelope };
  progress.apply({ ...wait, delayMs: 30_000, waitLeftMs: 500_000 });
  vi.advanceTimersByTime(10_000);
  expect(progress.restate()).toMatchObject([{ ...wait, delayMs: 20_000, waitLeftMs: 490_000 }]);

  progress.apply({ type: 'text.delta', text: 'Hi', ...envelope });
  expect(progress.restate()).toMatchObject([{ type: 'progress.restated', text: 'Hi' }]);
});
