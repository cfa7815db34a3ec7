// The test's server stands in for the server's proxy, so a request that gets out arrives there.
import { expect, onTestFinished, test, vi } from 'vitest';
import { openHosted } from '../../../test/support/hosting.js';
import { call } from '../../../test/support/runs.js';
import { serving, startLoopbackServer } from '../../../test/support/sandboxed.js';

vi.mock('node:dns/promises', () => ({
  lookup: async (host) => [{ address: host === 'docs.test' ? '203.0.113.7' : '10.0.0.5' }],
}));

test("web_fetch reaches the environment's hosts and services, and nothing else", async (context) => {
  const { port, visits } = await startLoopbackServer();
  const key = 'k9Qz7Lm2Xw4Rt8Yp1Vb6';
  const environment = {
    hosts: ['docs.test', '*.corp.test'],
    secrets: { API_KEY: key },
    services: [{ command: serving(port, '<html><b>SERVICE'), ready: port }],
  };
  const hosts = [`localhost:${port}`, 'docs.test', 'other.test', 'a.corp.test', `docs.test/${key}`];
  const calls = hosts.map((host) => call('web_fetch', { url: `http://${host}` }));
  const thread = await openHosted(context, [...calls, 'Done.'], { environment });
  vi.stubEnv('http_proxy', `http://127.0.0.1:${port}`).stubEnv('no_proxy', '127.0.0.1,localhost');
  onTestFinished(() => void vi.unstubAllEnvs());
  expect(await thread.run()).toMatchObject({ status: 'completed' });
  expect(thread.results()).toEqual([
    expect.stringMatching(/\n\*\*SERVICE\*\*$/),
    expect.stringMatching(/\nPONG$/),
    expect.stringMatching(/^Refused to reach other\.test.*`hosts` of the thread's environment/),
    expect.stringMatching(/^Refused to reach a\.corp\.test.*private address/),
    expect.stringMatching(/holds one of the project's secrets/),
  ]);
  expect(visits).toEqual(['http://docs.test/']);
});
