import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import * as z from 'zod';
import { newUserWithModel } from '../../../test/support/command.js';
import { writeFiles } from '../../../test/support/folders.js';
import { runAtRiza } from './run-at-riza.js';
import { LIMITS } from './snippet.js';

const KEY = 'riza_test_0123456789';
const requestSchema = z.strictObject({
  language: z.enum(['python', 'javascript', 'typescript', 'ruby', 'php']),
  code: z.string(),
  stdin: z.string().optional(),
  limits: z.strictObject({ execution_timeout: z.number(), memory_size: z.int() }).optional(),
});

/** A Riza that refuses what the real one would, and leaves the rest to `answer`. */
async function riza(answer) {
  const server = createServer(async (request, response) => {
    const { method, url, headers } = request;
    const reply = (status, body) =>
      response.writeHead(status).end(typeof body === 'string' ? body : JSON.stringify(body));
    const body = requestSchema.safeParse(JSON.parse(await text(request)));
    if (`${method} ${url}` !== 'POST /v1/execute') return reply(404, 'no such route');
    if (headers.authorization !== `Bearer ${KEY}`) return reply(401, `${headers.authorization}?`);
    if (headers['content-type'] !== 'application/json' || !body.success) return reply(400, 'bad');
    answer(reply, body.data, response);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const baseUrl = `http://127.0.0.1:${server.address().port}/`;
  const defaults = { apiKey: KEY, baseUrl, env: {}, limits: LIMITS };
  const run = ({ signal = new AbortController().signal, ...options } = {}) =>
    runAtRiza({ language: 'python', code: 'c', input: 'i' }, { ...defaults, signal, ...options });
  return { baseUrl, run };
}

const result = (more) => ({ exit_code: 0, stdout: '', stderr: '', duration: 5, ...more });

test('sends the snippet, and gives both streams and the exit code', async () => {
  const { run } = await riza((reply, { language, code, stdin }) =>
    reply(200, result({ exit_code: 2, stdout: `${language} ${code} ${stdin}\n`, stderr: 'oh' })),
  );
  expect(await run()).toEqual({ exitCode: 2, output: 'python c i\noh' });
});

test.each([
  ['time limit of 30 s', { exit_code: -1, duration: 30_001 }],
  ['memory limit of 128 MB', { exit_code: 1, stderr: 'MemoryError' }],
  ['output limit of 1000000 characters', { stdout: 'x'.repeat(3_000_000) }],
])('names the %s', async (limit, more) => {
  const { run } = await riza((reply) => reply(200, result(more)));
  expect(await run()).toMatchObject({ limit });
});

test.each([
  [429, 'slow down', /rate limit.*HTTP 429: slow down.*later/],
  [503, '', /failing \(HTTP 503\).*later/],
  [422, { message: 'no code' }, /refused the request.*no code/],
  [200, '<html>', /not the JSON of a result/],
  [200, { stdout: '' }, /not the JSON of a result/],
])('explains the answer %d %j', async (status, body, message) => {
  const { run } = await riza((reply) => reply(status, body));
  await expect(run()).rejects.toThrow(message);
});

test('explains a refused key without repeating it', async () => {
  const { run } = await riza(() => {});
  await expect(run({ apiKey: 'riza_wrong' })).rejects.toThrow(
    'Riza refused the key (HTTP 401: Bearer [key]?). The user should check RIZA_API_KEY.',
  );
});

test('explains a lost connection', async () => {
  const { run } = await riza((_reply, _body, response) => response.destroy());
  await expect(run()).rejects.toThrow(/^The request to Riza failed: lost the connection/);
});

test('gives up on an answer that never ends', async () => {
  const { run } = await riza((_reply, _body, response) => response.write('{'));
  await expect(run({ limits: { ...LIMITS, seconds: 0.1 } })).rejects.toThrow('not answer in 0.2 s');
});

test('an abort ends the wait', async () => {
  const stop = new AbortController();
  const { run } = await riza(() => stop.abort(new Error('stop')));
  await expect(run({ signal: stop.signal })).rejects.toThrow(/^stop$/);
});

test('the command runs snippets there when the settings say so', async () => {
  const { baseUrl } = await riza((reply) => reply(200, result({ stdout: 'from Riza' })));
  const call = { name: 'execute_code', input: { language: 'typescript', code: '1' } };
  const env = { RIZA_API_KEY: KEY, RIZA_BASE_URL: baseUrl };
  const user = await newUserWithModel([{ calls: [call] }, { text: 'Done' }], { env });
  writeFiles(user.tenonHome, { 'config.yaml': 'codeRunner: riza\n' });
  expect((await user.tenon('-p', '--json', 'Go')).stdout).toContain('from Riza\\nExit code 0.');
});
