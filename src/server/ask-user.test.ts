import { expect, test } from 'vitest';
import { openHosted } from '../../test/support/hosting.js';
import { call, resultsIn } from '../../test/support/runs.js';
import { openServer, reader } from '../../test/support/server.js';

test('a question that is open when the server stops can be answered after it starts', async (context) => {
  const question = call('ask_user', { question: 'Which database?' });
  const { server, send, next, id, stop } = await openHosted(context, [question]);
  await send('Add storage');
  const { approvalId, seq } = await next('approval.requested');
  stop();
  await server.close();

  const again = await openServer(['Noted.'], { home: server.home });
  const { client } = await again.signIn();
  await client.approve(id, approvalId, { decision: 'answer', text: 'Postgres' });
  expect(await reader(client, id, seq).next('run.finished')).toMatchObject({ status: 'completed' });
  expect(resultsIn(again.model.requests[0])).toMatchObject([
    { text: 'The user answered: Postgres' },
  ]);
});
