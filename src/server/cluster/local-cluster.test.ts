import { expect, onTestFinished, test, vi } from 'vitest';
import { localCluster } from './local-cluster.js';

test('a job whose handler fails is delivered again, until it is done', async () => {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  const job = { id: 'job', threadId: 'thread' };
  const handler = vi.fn().mockRejectedValueOnce(new Error('Disk full')).mockResolvedValue();
  localCluster([job]).queue.subscribe(handler);
  await vi.runAllTimersAsync();
  expect(handler.mock.calls.map(([given]) => given)).toEqual([job, job]);
});
