// A stand-in for Hugging Face. Like the real one, it serves files from a second origin.
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { onTestFinished } from 'vitest';

/** Serves `handler` on loopback until the test ends, and returns the URL. */
export async function listen(handler) {
  const server = createServer(handler).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });
  return `http://127.0.0.1:${server.address().port}`;
}

/**
 * `files` maps the paths of every repository to their content. Each of `faults` spoils one download
 * in turn: `{ cutAt }`, `{ hangAt }`, `{ status }`, `{ body }` or `{ ignoresRange }`.
 */
export async function startHub(files, { faults = [], token, pageSize = 1000 } = {}) {
  const [requests, downloads] = [[], []];
  const entries = Object.entries(files).map(([path, content]) => {
    const oid = createHash('sha256').update(content).digest('hex');
    return { type: 'file', path, lfs: { oid, size: Buffer.byteLength(content) } };
  });

  const storage = await listen(({ url, headers }, response) => {
    downloads.push(headers);
    const fault = faults.shift() ?? {};
    if (fault.status) return response.writeHead(fault.status).end();
    const whole = Buffer.from(fault.body ?? files[decodeURIComponent(url.slice(1))]);
    const from = fault.ignoresRange ? 0 : Number(/\d+/.exec(headers.range ?? '0'));
    response.writeHead(from > 0 ? 206 : 200, { 'content-length': whole.length - from });
    const end = fault.cutAt ?? fault.hangAt;
    if (end === undefined) return response.end(whole.subarray(from));
    response.write(whole.subarray(from, end), () => 'cutAt' in fault && response.socket.end());
  });

  const url = await listen((request, response) => {
    const { pathname, searchParams } = new URL(request.url, url);
    requests.push(pathname);
    if (token && request.headers.authorization !== `Bearer ${token}`) {
      return response.writeHead(401).end();
    }
    const [, path] = /\/resolve\/\w+\/(.+)/.exec(pathname) ?? [];
    if (path) return response.writeHead(302, { location: `${storage}/${path}` }).end();
    const from = Number(searchParams.get('cursor'));
    const next = from + pageSize;
    const link = next < entries.length && `<${url}${pathname}?cursor=${next}>; rel="next"`;
    response.writeHead(200, link ? { link } : {}).end(JSON.stringify(entries.slice(from, next)));
  });
  return { url, requests, downloads, faults };
}
