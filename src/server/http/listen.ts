import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { getRequestListener } from '@hono/node-server';
import { messageOf, TenonError } from '../../core/errors.js';

type Fetch = Parameters<typeof getRequestListener>[0];

/** Binds the port at once, so that a second server fails early. Requests wait for `open`. */
export async function listen(
  host: string,
  port: number,
): Promise<{ url: string; open(fetch: Fetch): void; close(): void }> {
  let open: (fetch: Fetch) => void = () => undefined;
  const listener = new Promise<Fetch>((resolve) => {
    open = resolve;
  }).then((fetch) => getRequestListener(fetch, { overrideGlobalObjects: false }));
  const server = createServer({ keepAliveTimeout: 75_000 }, (...exchange) =>
    listener.then((it) => it(...exchange)),
  );
  await once(server.listen({ port, host, backlog: 4_096 }), 'listening').catch((cause) => {
    throw new TenonError(
      'usage',
      `The server cannot listen: ${messageOf(cause)}. Choose another with --port.`,
      { cause },
    );
  });
  const url = `http://${host.includes(':') ? `[${host}]` : host}:${(server.address() as AddressInfo).port}`;
  return { url, open, close: () => server.close().closeAllConnections() };
}
