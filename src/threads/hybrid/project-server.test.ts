import { expect, test, vi } from 'vitest';
import * as z from 'zod';
import { Consents } from './consents.js';
import { ProjectServer } from './project-server.js';

// A method as a contributor would add it.
vi.mock('../../api/project-methods.js', async (original) => {
  const module = await original();
  const deploy = { args: z.tuple([]), takes: 'hooks', result: z.string(), withoutProject: '' };
  return { ...module, PROJECT_METHODS: { ...module.PROJECT_METHODS, deploy } };
});

test('a server cannot answer for the user in any method that takes hooks', async () => {
  let send = (_event) => {};
  const reports = [];
  const client = {
    connection: { follow: (_route, _given, { onData }) => new Promise(() => (send = onData)) },
    async request(_route, { body }) {
      reports.push(body);
      if (body.type === 'request')
        send({ type: 'result', id: body.id, value: { decision: 'allow' } });
    },
  };
  const question = { action: 'Deploy', subject: 'the app', reason: 'It leaves this machine.' };
  const project = { deploy: async ({ approve }) => (await approve(question)).decision };
  void new ProjectServer({ client, threadId: 't', project, consents: new Consents() }).serve();
  send({ type: 'request', id: 'a', call: 'a', method: 'deploy', params: [] });
  await vi.waitFor(() => expect(reports.at(-1)).toMatchObject({ type: 'result' }));
  expect(reports.at(-1).value).toBe('deny');
});
