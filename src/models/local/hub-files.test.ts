import { once } from 'node:events';
import { createServer } from 'node:http';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { expect, onTestFinished, test } from 'vitest';
import { parseChoice } from './choice.js';
import { findOnHub } from './hub-files.js';

setFlagsFromString('--expose-gc');
const collectGarbage = runInNewContext('gc');

test('a listing that trickles is given up at its deadline, also after a garbage collection', async () => {
  const hub = createServer((_request, response) => {
    collectGarbage();
    const trickle = setInterval(() => response.write(' '), 20);
    response.on('close', () => clearInterval(trickle));
    setTimeout(() => response.end('[]'), 5_000).unref();
  }).listen(0, '127.0.0.1');
  await once(hub, 'listening');
  // A spy would hold on to the signal, which is what the code has to do.
  const { timeout } = AbortSignal;
  AbortSignal.timeout = () => timeout(500);
  onTestFinished(() => {
    AbortSignal.timeout = timeout;
    hub.closeAllConnections();
    hub.close();
  });

  const env = { HF_ENDPOINT: `http://127.0.0.1:${hub.address().port}` };
  const found = findOnHub(parseChoice('local/a/b', env), env, new AbortController().signal);
  await expect(found).rejects.toThrow('did not list the files of a/b');
});
