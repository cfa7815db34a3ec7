// Images on each way into a thread, and the bounds on what requests hold of them.
import { expect, test } from 'vitest';
import { imagesOf, sizeOfImages } from '../src/core/images.js';
import { MemoryStore } from '../src/core/memory-store.js';
import { NO_USAGE } from '../src/core/usage.js';
import { Agent, tool } from '../src/index.js';
import { toToolResult } from '../src/project/mcp/mcp-result.js';
import { scriptedModel } from '../src/testing/scripted-model.js';
import { jsonLines, newUserWithModel } from './support/command.js';
import { makeFolder } from './support/folders.js';
import { openHosted, openThread } from './support/hosting.js';
import { dimensionsOf, imagePart, noise, png } from './support/images.js';
import { call } from './support/runs.js';
import { openLaptop, openServer, reader } from './support/server.js';

const LARGE = png(2500, 1000);
const SHRUNK = ['2000x800'];

const imagesIn = ({ messages }) => messages.flatMap(({ content }) => imagesOf(content));
const lastShown = (model) => imagesIn(model.requests.at(-1)).map(dimensionsOf);

const camera = (take) =>
  tool({
    name: 'camera',
    description: 'Takes a picture',
    inputSchema: { type: 'object', properties: { n: { type: 'number' } } },
    execute: take,
    toResult: (bytes) => ({ content: [imagePart(bytes)] }),
  });

test("an SDK agent's input and its tool's result are shrunk", async () => {
  const model = scriptedModel([call('camera'), 'Done']);
  const agent = Agent.create({ name: 'a', model, tools: [camera(() => LARGE)] });
  await agent.process([imagePart(LARGE)]);
  expect(lastShown(model)).toEqual([...SHRUNK, ...SHRUNK]);
});

test("a tool's broken image becomes a note with the cause", async () => {
  const model = scriptedModel([call('camera'), 'Done']);
  const tools = [camera(() => LARGE.subarray(0, 50))];
  await Agent.create({ name: 'a', model, tools }).process('Go');
  expect(model.requests[1].messages.at(-1).content).toEqual([
    { type: 'text', text: expect.stringContaining('Image 1 is a damaged or incomplete PNG') },
  ]);
});

test("an SDK agent's broken input is refused before the model is asked", async () => {
  const agent = Agent.create({ name: 'a', model: scriptedModel([]) });
  const answer = agent.process([imagePart(LARGE.subarray(0, 50))]);
  await expect(answer).rejects.toMatchObject({
    code: 'usage',
    message: expect.stringContaining('Image 1 is a damaged'),
  });
});

test('the same call with a new image each time is not a loop', async () => {
  const model = scriptedModel([...Array(6).fill(call('camera')), 'Done']);
  const tools = [camera(() => noise(9, 9, model.requests.length))];
  expect(await Agent.create({ name: 'a', model, tools }).process('Go')).toBe('Done');
});

test('images that are too large together are all shown, smaller', async () => {
  const model = scriptedModel(['Done']);
  const heavy = png(30, 20, undefined, [['juNk', Buffer.alloc(3_500_000)]]);
  await Agent.create({ name: 'a', model }).process([1, 2, 3, 4].map(() => imagePart(heavy)));
  expect(lastShown(model)).toEqual(Array(4).fill('30x20'));
  expect(sizeOfImages(imagesIn(model.requests[0]))).toBeLessThan(9_000_000);
});

test("an MCP server's image is shrunk", async () => {
  const { content } = await toToolResult({ content: [imagePart(LARGE)] }, () => '');
  expect(content.map(dimensionsOf)).toEqual(SHRUNK);
});

test('the HTTP API shrinks a large image, and refuses a broken one', async () => {
  const server = await openServer(['Done']);
  const { client } = await server.signIn();
  const thread = await openThread(client, {});
  await expect(thread.send([imagePart(Buffer.from('text'))])).rejects.toMatchObject({
    status: 400,
    message: expect.stringContaining('Image 1 is not a PNG, JPEG, GIF or WebP image'),
  });
  await thread.run([imagePart(LARGE)]);
  expect(lastShown(server.model)).toEqual(SHRUNK);
  expect(imagesIn(server.model.requests[0])[0].note).toMatch(/^The original is 2500x1000[^T]*$/);
  const log = await client.read(thread.id);
  expect(log.map(({ seq }) => seq)).toEqual(thread.seen.flatMap(({ seq }) => seq ?? []));
  expect(await client.read(thread.id, 2, 1)).toEqual([log[2]]);
});

test('a hybrid thread reads a large image', async () => {
  const server = await openServer([call('read_file', { path: 'a.png' }), 'Done']);
  const { threads } = openLaptop(await server.signIn(), { cwd: makeFolder({ 'a.png': LARGE }) });
  const { id } = await threads.create({ title: 'Look' });
  const events = reader(threads, id);
  await threads.send(id, { content: 'Look', agent: 'agent' });
  await events.next('run.finished');
  expect(lastShown(server.model)).toEqual(SHRUNK);
  expect(imagesIn(server.model.requests[1])[0].note).toContain('2500x1000');
});

test('a hosted thread reads a large image', async (context) => {
  const script = [call('read_file', { path: 'a.png' }), 'Done'];
  const { run, server } = await openHosted(context, script, { files: { 'a.png': LARGE } });
  await run();
  expect(lastShown(server.model)).toEqual(SHRUNK);
});

test('the images of an older thread are shrunk and bounded, and its log keeps them', async () => {
  const store = new MemoryStore();
  const older = [...Array(150).fill(png(1, 1)), LARGE].flatMap((bytes) => [
    { type: 'message.received', content: [imagePart(bytes)] },
    { type: 'reply.finished', content: [{ type: 'text', text: 'Seen' }], usage: NO_USAGE },
  ]);
  const envelope = { threadId: 't', runId: 'r', path: '/', time: new Date(0).toISOString() };
  const events = older.map((body, n) => ({ ...body, ...envelope, seq: n + 1 }));
  await store.createThread({ id: 't', title: 'Older' });
  const lease = await store.acquire('t');
  await store.append(lease, structuredClone(events), []);
  await store.release(lease);

  const model = scriptedModel(['One', 'Two'], { contextWindow: 1_000_000 });
  const agent = Agent.create({ name: 'a', model, store });
  for (const text of ['Again', 'And again']) await agent.process(text, { threadId: 't' });
  expect(lastShown(model).length).toBeLessThanOrEqual(100);
  expect(lastShown(model).slice(-1)).toEqual(SHRUNK);
  const log = await store.read('t', 0);
  expect(log.slice(0, events.length)).toEqual(events);
  expect(log.filter(({ isRefit }) => isRefit)).toHaveLength(1);
});

test('images that fill the window are dropped in batches, without a summary', async () => {
  const replies = Array.from({ length: 100 }, (_, n) => call('camera', { n }));
  const model = scriptedModel([...replies, 'Done'], { contextWindow: 64_000 });
  const tools = [camera(() => png(1, 1))];
  await Agent.create({ name: 'a', model, tools, maxSteps: 101 }).process('Go');
  model.assertDone();
  const counts = model.requests.map((request) => imagesIn(request).length);
  expect(Math.max(...counts)).toBeLessThanOrEqual(30);
  expect(counts.filter((count, n) => count <= counts[n - 1]).length).toBeLessThanOrEqual(5);
});

test('the command keeps its requests bounded, its reasoning valid, and every image stored', async () => {
  const names = Array.from({ length: 8 }, (_, n) => `${n}.png`);
  const files = Object.fromEntries(names.map((name, n) => [name, noise(1500, 1500, n)]));
  const usage = { input: 2_000 };
  const reads = ['large.png', ...names].map((path) => ({
    reasoning: 'Next',
    calls: [{ name: 'read_file', input: { path } }],
    usage,
  }));
  const script = [...reads, { text: 'Done', usage }, { text: 'Again', usage }];
  const options = { files: { ...files, 'large.png': LARGE } };
  const { tenon, requests } = await newUserWithModel(script, options);
  expect(await tenon('-p', 'Look', '--session', 's')).toMatchObject({ stdout: 'Done\n' });
  expect(await tenon('-p', 'More', '--session', 's')).toMatchObject({ stdout: 'Again\n' });

  expect(requests.map(({ violations }) => violations)).toEqual(script.map(() => []));
  expect(Math.max(...requests.map(({ text }) => text.length))).toBeLessThan(18_100_000);
  expect(requests[1].toolResults[0].text).toContain('The original is 2500x1000');
  expect(requests.at(-1).toolResults[1].text).toContain('To see it again, read its file');
  expect((await tenon('threads', 'show', 's')).stdout).toContain('Older images were dropped');
  const log = jsonLines((await tenon('threads', 'export', 's')).stdout);
  const stored = log.flatMap(({ result }) => imagesOf(result?.content ?? [])).slice(1);
  const isWhole = names.map((name, n) => stored[n].data === files[name].toString('base64'));
  expect(isWhole).toEqual(names.map(() => true));
});
