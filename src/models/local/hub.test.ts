import { expect, onTestFinished, test, vi } from 'vitest';
import { listen } from '../../../test/support/hub.js';
import { parseChoice } from './choice.js';
import { findGgufFiles } from './gguf-files.js';

function findAt(url) {
  const env = { HF_ENDPOINT: url };
  const { signal } = new AbortController();
  return findGgufFiles({ choice: parseChoice('local/a/b', env), env, signal });
}

test('a listing that never ends is given up at its deadline', async () => {
  const url = await listen((_request, response) => {
    response.write('[', () => vi.advanceTimersByTime(60_000));
  });
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  onTestFinished(() => vi.useRealTimers());
  await expect(findAt(url)).rejects.toThrow('did not list the files of a/b');
});

test.for([
  ['<html>', 'sent no list of files'],
  ['{}', 'sent no list of files'],
  ['[{"path": 1}]', 'sent no list of files'],
  ['[{"path": "a.gguf", "lfs": {"oid": "****", "size": 1}}]', 'a/b is gated'],
])('the listing %s is refused with "%s"', async ([body, message]) => {
  const url = await listen((_request, response) => response.end(body));
  await expect(findAt(url)).rejects.toThrow(message);
});
