import { once } from 'node:events';
import { createServer } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Connection } from './connection.js';

/** It answers each request with the next of `answers`, and then with the last one again. */
async function connectTo(...answers) {
  const requests = [];
  const server = createServer((request, response) => {
    const [type, body] = answers[requests.length] ?? answers.at(-1);
    requests.push(request.url);
    response.setHeader('content-type', type).end(body);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const url = `http://127.0.0.1:${server.address().port}`;
  return { connection: new Connection({ url, patienceMs: 1_000 }), requests };
}

const PAGE = ['text/html; charset=utf-8', '<!doctype html>'];
const MODELS = ['application/json', '{"models":[]}'];

test('an address that answers with a web page fails at once, and says so', async () => {
  const { connection, requests } = await connectTo(PAGE);
  const failure = await connection.request('me').catch((error) => error);
  expect(requests).toHaveLength(1);
  expect(failure.message).toContain('a web page');
});

test('a web page in the place of a server that has answered is waited out', async () => {
  const { connection } = await connectTo(MODELS, PAGE, MODELS);
  await connection.request('listModels');
  expect(await connection.request('listModels')).toEqual({ models: [] });
});

test('the time that a server takes to fail counts against the patience', async () => {
  const answers = [Response.json({ models: [] })];
  const fetch = vi.fn(async () => answers.pop() ?? sleep(400).then(() => Promise.reject('reset')));
  const connection = new Connection({ url: 'http://server.test', fetch, patienceMs: 350 });
  await connection.request('listModels');
  await expect(connection.request('listModels')).rejects.toThrow('cannot be reached');
  expect(fetch).toHaveBeenCalledTimes(2);
});
