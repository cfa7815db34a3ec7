import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import fc from 'fast-check';
import { describe, expect, onTestFinished, test } from 'vitest';
import { send } from './http.js';
import { proxyFor } from './http-agents.js';
import { readLines, readText } from './http-body.js';
import { createFetch } from './http-fetch.js';

const fetch = createFetch({ env: {} });

async function serve(handler) {
  const server = createServer(handler);
  const sockets = [];
  server.on('connection', (socket) => sockets.push(socket));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return { server, sockets, url: `http://127.0.0.1:${server.address().port}` };
}

test('sends a method, headers and a body, and gives any status', async () => {
  const { url } = await serve(async (request, response) => {
    response.writeHead(418, { 'x-echo': `${request.method} ${request.headers['x-a']}` });
    response.end(await text(request));
  });
  for (const body of ['é', new TextEncoder().encode('é')]) {
    const response = await fetch(url, { method: 'PUT', headers: { 'X-A': '1' }, body });
    expect([response.status, response.headers.get('x-echo')]).toEqual([418, 'PUT 1']);
    expect(await response.text()).toBe('é');
  }
});

test('uses one connection for requests in turn', async () => {
  const { url, sockets } = await serve((_, response) => response.end('ok'));
  for (let count = 0; count < 3; count++) await (await fetch(url)).text();
  expect(sockets).toHaveLength(1);
});

test('an abort ends the body with its reason, and hangs up', async () => {
  const { url, sockets } = await serve((_, response) => response.write('start'));
  const controller = new AbortController();
  const response = await fetch(url, { signal: controller.signal });
  const closed = new Promise((resolve) => sockets[0].on('close', resolve));
  const reason = new Error('stop');
  controller.abort(reason);
  await expect(response.text()).rejects.toBe(reason);
  await closed;
});

test('gives up on a silent server', async () => {
  const { url } = await serve(() => {});
  await expect(send(url, { env: {}, silenceMs: 30 })).rejects.toThrow('silent for 0.03 s');
});

test('takes a body that is cut off for an error', async () => {
  const { url } = await serve((_, response) => response.write('half', () => response.destroy()));
  await expect((await fetch(url)).text()).rejects.toThrow(`lost the connection to ${url}`);
});

test('names the cause of a failure, and no secret in the URL', async () => {
  const { url, server } = await serve(() => {});
  await once(server.close(), 'close');
  await expect(send(`${url}/path?key=secret`, { env: {} })).rejects.toMatchObject({
    message: `cannot reach ${url}/path (connection refused, ECONNREFUSED)`,
    connected: false,
  });
});

describe('proxies', () => {
  test('a request goes through the proxy, with its credentials', async () => {
    const target = await serve(() => {});
    const proxy = await serve(({ url, headers }, response) =>
      response.end(`${url} ${headers['proxy-authorization']}`),
    );
    const env = { http_proxy: proxy.url.replace('//', '//me:pw@') };
    const { body } = await send(`${target.url}/a`, { env });
    expect(await readText(body, 100)).toBe(`${target.url}/a Basic ${btoa('me:pw')}`);
  });

  test('HTTPS is tunnelled, and can be aborted while the proxy stalls', async () => {
    const [target, proxy] = [await serve(() => {}), await serve(() => {})];
    const controller = new AbortController();
    proxy.server.on('connect', (request) => controller.abort(request.url));
    const options = { env: { HTTPS_PROXY: proxy.url }, signal: controller.signal };
    const sending = send(target.url.replace('http', 'https'), options);
    await expect(sending).rejects.toBe(new URL(target.url).host);
  });

  test.each([
    ['other.test', true],
    ['*', false],
    ['localhost, example.test', false],
    ['.example.test', false],
    ['ample.test', true],
    ['api.example.test:8443', true],
  ])('with NO_PROXY=%s, api.example.test is proxied: %s', async (NO_PROXY, isProxied) => {
    const env = { HTTPS_PROXY: 'http://proxy.test:3128', NO_PROXY };
    const proxy = await proxyFor(new URL('https://api.example.test'), env);
    expect(proxy?.host).toBe(isProxied ? 'proxy.test:3128' : undefined);
  });

  test('a proxy without a scheme is a plain HTTP one, as for curl', async () => {
    const proxy = await proxyFor(new URL('https://example.test'), { HTTPS_PROXY: 'proxy.test:80' });
    expect(proxy.protocol).toBe('http:');
  });
});

describe('bodies', () => {
  async function* chunked(text, size) {
    const bytes = Buffer.from(text);
    for (let at = 0; at < bytes.length; at += size) yield bytes.subarray(at, at + size);
  }
  async function* endless() {
    while (true) yield Buffer.from('more');
  }

  test('lines survive any split, even inside a character', async () => {
    const lines = fc.array(fc.string({ unit: 'grapheme' }));
    const ending = fc.constantFrom('\n', '\r\n');
    await fc.assert(
      fc.asyncProperty(lines, ending, fc.integer({ min: 1, max: 9 }), async (all, end, size) => {
        const read = [];
        const body = chunked(all.map((line) => line + end).join(''), size);
        for await (const line of readLines(body, 1000)) read.push(line);
        expect(read).toEqual(all);
      }),
    );
  });

  test('an endless body is not read beyond its cap', async () => {
    expect(await readText(endless(), 6)).toBe('moremo');
    await expect(readLines(endless(), 6).next()).rejects.toThrow('exceeds 6 characters');
  });
});
