import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, onTestFinished, test, vi } from 'vitest';
import { parseChoice } from './choice.js';
import { findOnHub } from './hub-files.js';

test('a listing that never ends is given up at its deadline', async () => {
  const hub = createServer((_request, response) => {
    response.write('[', () => vi.advanceTimersByTime(60_000));
  }).listen(0, '127.0.0.1');
  await once(hub, 'listening');
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  onTestFinished(() => {
    vi.useRealTimers();
    hub.closeAllConnections();
    hub.close();
  });

  const env = { HF_ENDPOINT: `http://127.0.0.1:${hub.address().port}` };
  const found = findOnHub(parseChoice('local/a/b', env), env, new AbortController().signal);
  await expect(found).rejects.toThrow('did not list the files of a/b');
});
