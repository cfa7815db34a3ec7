// web_fetch through the built command, against servers that the test starts on loopback.
import { expect, test } from 'vitest';
import { newUserWithModel } from './support/command.js';
import { call } from './support/runs.js';
import { startLoopbackServer } from './support/sandboxed.js';

test('the built command fetches a page only from a host that is allowed', async () => {
  const { port, visits } = await startLoopbackServer();
  const fetching = [call('web_fetch', { url: `http://127.0.0.1:${port}/docs` }), { text: 'Done.' }];
  const { tenon, requests } = await newUserWithModel([...fetching, ...fetching]);
  await tenon('-p', 'Read it');
  expect(JSON.stringify(requests.at(-1))).toContain('`--allow-host 127.0.0.1` allows it');
  expect(visits).toEqual([]);
  await tenon('-p', 'Read it', '--allow-host', '127.0.0.1');
  expect(JSON.stringify(requests.at(-1))).toContain('PONG');
});
