import { spawn } from 'node:child_process';
import { expect, onTestFinished, test } from 'vitest';
import { residentBytesOfGroup } from '../../system/process-memory.js';
import { whenMemoryExceeds } from './watch-memory.js';

test('notices a group that is over its limit, and no other', async () => {
  const code = 'globalThis.held = Buffer.alloc(2e8, 1); setInterval(() => {}, 1000)';
  const child = spawn(process.execPath, ['-e', code], { detached: true, env: {} });
  onTestFinished(() => void child.kill('SIGKILL'));
  const measure = () => residentBytesOfGroup(child.pid);
  const over = new AbortController();
  const roomy = whenMemoryExceeds(measure, 400, over.signal);

  await whenMemoryExceeds(measure, 150, over.signal);

  over.abort();
  await expect(roomy).rejects.toThrow(/aborted|interrupted/);
});
