import { expect, test, vi } from 'vitest';
import { makeFolder, writeFiles } from '../../test/support/folders.js';
import { call, deferred, never, textIn } from '../../test/support/runs.js';
import { openServer, reader } from '../../test/support/server.js';
import { scriptedModel } from '../testing/scripted-model.js';

const fail = () => Promise.reject(new Error('Down'));

async function started(client, content = 'Go') {
  const { id } = await client.create();
  const events = reader(client, id);
  return { id, ...events, runId: await client.send(id, { content }) };
}

test('of many messages at once, only as many start as there are slots', async () => {
  const { signIn } = await openServer(never);
  const { client, call: http } = await signIn();
  await client.request('setLimits', { body: { maxRuns: 3 } });
  const threads = await Promise.all(Array.from({ length: 20 }, () => client.create()));
  const replies = await Promise.all(
    threads.map(({ id }) => http('POST', `/threads/${id}/messages`, { text: 'Go' })),
  );
  expect(replies.filter(({ status }) => status === 202)).toHaveLength(3);
  const refused = replies.findIndex(({ status }) => status === 429);
  expect((await replies[refused].json()).error.message).toMatch(
    /^This organization has 3 active runs \(limit 3\)\. Wait/,
  );
  expect(await client.read(threads[refused].id)).toEqual([]);
  // A message that steers needs no slot, and another organization has its own.
  await client.send(threads[replies.findIndex(({ ok }) => ok)].id, { content: 'More' });
  await started((await signIn('bob', 'other')).client);
});

test('a slot is free as soon as a run is seen to end, however it ends', async () => {
  const looping = call('update_todos', { todos: [] });
  const { signIn } = await openServer(['Done', fail, looping, never, 'Done']);
  const { client } = await signIn();
  await client.request('setLimits', { body: { maxRuns: 1 } });
  for (const status of ['completed', 'error', 'limit', 'stopped', 'completed']) {
    const { id } = await client.create();
    const { next } = reader(client, id);
    await client.send(id, { content: 'Go' }, { options: { maxSteps: 1 } });
    if (status === 'stopped') await next('message.received').then(() => client.stop(id));
    expect(await next('run.finished')).toMatchObject({ status });
  }
});

test('a dropped stream stops nothing, a reconnect misses and repeats nothing, and stop still works', async () => {
  const gate = deferred();
  const { signIn } = await openServer([() => gate.promise, never]);
  const { client, call: http } = await signIn();
  const { id, next, stop, seen } = await started(client);
  const { seq } = await next('message.received');
  stop();
  gate.resolve(call('update_todos', { todos: [] }));
  await reader(client, id).next('tool.finished');

  const response = await http('GET', `/threads/${id}/events`, undefined, {
    'last-event-id': String(seq),
  });
  expect((await http('POST', `/threads/${id}/stop`)).status).toBe(204);
  let text = '';
  for await (const chunk of response.body.pipeThrough(new TextDecoderStream())) {
    text += chunk;
    if (/"run\.finished".*\n\n$/.test(text)) break;
  }
  const rest = [...text.matchAll(/^id: (\d+)\ndata: (.*)$/gm)].map(([, , data]) =>
    JSON.parse(data),
  );
  expect([...seen, ...rest]).toEqual(await client.read(id));
  expect(rest.at(-1).status).toBe('stopped');
});

test('a shutdown lets a short run end and pauses a long one, which the next start resumes', async () => {
  const gate = deferred();
  const first = await openServer((request) =>
    textIn(request).includes('Short') ? gate.promise : never(),
  );
  const { client } = await first.signIn();
  const [short, long] = [await started(client, 'Short'), await started(client, 'Long')];
  await long.next('message.received');
  const closed = first.close({ drainMs: 1_500 });
  gate.resolve('Short one');
  expect(await short.next('run.finished')).toMatchObject({ status: 'completed' });
  await closed;

  await openServer(['Long one'], { home: first.home, port: Number(new URL(first.url).port) });
  expect(await long.next('run.finished')).toMatchObject({ runId: long.runId, text: 'Long one' });
  expect(long.seen.filter(({ seq }) => seq)).toEqual(await client.read(long.id));
  expect(long.seen.map(({ type }) => type)).toEqual(
    expect.arrayContaining(['run.paused', 'run.resumed']),
  );
});

test('usage is counted for each user, outlives a thread, and ends runs at the monthly cap', async () => {
  const scripted = scriptedModel(() =>
    call('update_todos', { todos: [{ text: String(Math.random()), status: 'pending' }] }),
  );
  const usage = {
    inputTokens: 10,
    outputTokens: 2,
    cacheReadTokens: 0,
    cacheWriteTokens: 0,
    cost: 1,
  };
  const generate = async (...args) => ({ ...(await scripted.generate(...args)), usage });
  const { signIn } = await openServer([], {
    model: { id: 'a/b', contextWindow: async () => 1e5, generate },
  });
  const [admin, member] = [await signIn('ann'), await signIn('bob')];
  await admin.client.request('setLimits', { body: { maxMonthlyCost: 2.5 } });
  const { id, next } = await started(member.client);
  expect((await next('run.finished')).error).toMatchObject({
    code: 'limit',
    message: expect.stringContaining('$3.00 this month'),
  });
  await member.client.erase(id);
  expect((await admin.client.request('getUsage')).users).toEqual([
    { user: 'bob', requests: 3, inputTokens: 30, outputTokens: 6, cost: 3 },
  ]);
  await expect(started(admin.client)).rejects.toMatchObject({ status: 402 });
});

test("only the organization's models can be had, and never a file or a service of the server's", async () => {
  vi.stubEnv('ANTHROPIC_API_KEY', 'unused');
  vi.stubEnv('ANTHROPIC_BASE_URL', (await openServer([])).url);
  const { signIn } = await openServer([], { model: ['claude-opus-5-6', 'claude-haiku-4-5'] });
  const { client } = await signIn();
  const refused = (model) =>
    expect(client.create({ model })).rejects.toMatchObject({ status: 400 });
  for (const model of [
    'local',
    'local//etc/x.gguf',
    'ollama/x',
    'anthropic/../x',
    'gpt-5.5',
    'claude-opus-5-6,local',
  ])
    await refused(model);
  await client.request('setLimits', { body: { models: ['claude-haiku-*', 'local'] } });
  for (const model of ['claude-opus-5-6', 'claude-haiku-4-5,claude-opus-5-6', 'local'])
    await refused(model);
  const { models } = await client.request('listModels');
  expect(models[0]).toBe('anthropic/claude-haiku-4-5');
  expect(models.every((id) => id.includes('haiku'))).toBe(true);
  await client.request('setLimits', { body: { models: ['claude-sonnet-*'] } });
  expect((await client.request('getModel')).id).toMatch(/^anthropic\/claude-sonnet-/);
  await client.request('setLimits', { body: { models: ['gpt-*'] } });
  expect(await client.request('listModels')).toEqual({ models: [] });
  vi.unstubAllEnvs();
});

test('an agent answers plain text, remembers a session, and fails with a status', async () => {
  const home = makeFolder();
  writeFiles(home, { 'agents/poet.md': '---\ndescription: Rhymes\n---\nPOET-RULE' });
  const { signIn, model } = await openServer(['One', 'Two', fail], { home });
  const { call: http, client } = await signIn();
  const ask = (text) => http('POST', '/agents/poet', text, { 'x-session-id': 's' });
  expect(await (await ask('First')).text()).toBe('One');
  expect(await (await ask('Second')).text()).toBe('Two');
  expect(model.requests[1].system).toContain('POET-RULE');
  expect(textIn(model.requests[1])).toMatch(/First\nOne\nSecond/);
  expect(model.requests[1].tools.map(({ name }) => name)).not.toContain('read_file');
  expect((await ask('Third')).ok).toBe(false);
  expect((await http('POST', '/agents/nobody', 'Hi')).status).toBe(404);
  expect((await client.catalogue()).agents.map(({ name }) => name)).toContain('poet');
});

test('retry sends the last message again', async () => {
  const { signIn, model } = await openServer([fail, 'Done']);
  const { client } = await signIn();
  const { id, next } = await started(client, 'Try');
  await next('run.finished');
  await client.request('retry', { params: { id } });
  expect(await next('run.finished')).toMatchObject({ text: 'Done' });
  expect(textIn(model.requests[1])).toMatch(/Try\nTry$/);
  expect(await client.get(id)).toMatchObject({ title: 'Try' });
  expect((await client.read(id))[0].settings).toEqual({ fileLocation: 'none' });
});

test('each message that waits keeps its own options, and a repeat is answered even at the limit', async () => {
  const gate = deferred();
  const { signIn, model } = await openServer([() => gate.promise, 'Two', 'Three']);
  const { client } = await signIn();
  const { id } = await client.create();
  const { next } = reader(client, id);
  const send = (key, effort) =>
    client.send(id, { id: key, content: key, waits: true }, { options: { effort } });
  const first = await send('a', 'low');
  await next('message.received');
  await send('b', 'medium');
  await send('c', 'high');
  gate.resolve('One');
  for (const text of ['One', 'Two', 'Three'])
    expect(await next('run.finished')).toMatchObject({ text });
  expect(model.requests.map(({ effort }) => effort)).toEqual(['low', 'medium', 'high']);
  await client.request('setLimits', { body: { maxRuns: 0 } });
  expect(await send('a', 'low')).toBe(first);
});

test('a plain answer says where a reply was cut off and asked for again', async () => {
  const scripted = scriptedModel(['It is 42.']);
  const generate = (request, options) => {
    options.onEvent({ type: 'text.delta', text: 'It is 4' });
    options.onEvent({ type: 'model.retrying', reason: 'Cut', delayMs: 0 });
    return scripted.generate(request, options);
  };
  const { signIn } = await openServer([], { model: { ...scripted, generate } });
  const answer = await (await signIn()).call('POST', '/agents/ask', 'What is it?');
  expect(await answer.text()).toBe(
    'It is 4\n\n[That reply was cut off, and does not count.]\n\nIt is 42.',
  );
});
