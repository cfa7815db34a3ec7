// `/compact WORDS` on a server. The tests of local threads are in threads/between-runs.test.ts.
import { expect, test } from 'vitest';
import { openHosted } from '../../test/support/hosting.js';
import { deferred, never, textIn } from '../../test/support/runs.js';
import { openLaptop, openServer, reader } from '../../test/support/server.js';

const instructions = 'keep the boundary rule';
const LONG = 'A long answer. '.repeat(1_000);

test('the instructions of a hybrid thread reach the summary', async () => {
  const server = await openServer([LONG, 'The summary']);
  const { threads } = openLaptop(await server.signIn());
  const { id } = await threads.create({ title: 'Work' });
  const { next } = reader(threads, id);
  await threads.send(id, { content: 'Explain', agent: 'ask' });
  await next('run.finished');
  await threads.compact(id, { instructions });
  expect(await next('run.finished')).toMatchObject({ status: 'completed' });
  expect(server.model.requests[1].system).toContain(instructions);
});

test('the instructions of a hosted thread reach the summary', async (context) => {
  const { server, call, id, send, next } = await openHosted(context, [LONG, 'The summary']);
  await send('Explain');
  await next('run.finished');
  expect((await call('POST', `/threads/${id}/compact`, { instructions })).status).toBe(202);
  expect(await next('run.finished')).toMatchObject({ status: 'completed' });
  expect(server.model.requests[1].system).toContain(instructions);
});

test('a compaction keeps its instructions when another server has to finish it', async () => {
  const asked = deferred();
  const first = await openServer((request) => {
    if (!textIn(request).includes('<record>')) return LONG;
    asked.resolve();
    return never();
  });
  const { client } = await first.signIn();
  const { id } = await client.create({ agent: 'ask' });
  const { next } = reader(client, id);
  await client.send(id, { content: 'Explain' });
  await next('run.finished');
  const runId = await client.compact(id, { instructions });
  await asked.promise;
  await first.close({ drainMs: 0 });

  const port = Number(new URL(first.url).port);
  const second = await openServer(['The summary'], { home: first.home, port });
  expect(await next('run.finished')).toMatchObject({ runId, status: 'completed' });
  expect(second.model.requests[0].system).toContain(instructions);
});
