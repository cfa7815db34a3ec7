import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { getRequestListener } from '@hono/node-server';
import {
  createMcpHandler,
  hostHeaderValidationResponse,
  localhostAllowedHostnames,
  localhostAllowedOrigins,
  originValidationResponse,
  type Server,
} from '@modelcontextprotocol/server';
import { messageOf, TenonError } from '../core/errors.js';
import { hasBearerToken } from '../system/bearer.js';
import type { HttpOptions } from './http-options.js';

const PATH = '/mcp';
const LOOPBACK = ['127.0.0.1', 'localhost', '::1'];
const MAX_BODY_BYTES = 16_000_000;

export async function serveHttp(
  create: () => Server,
  { port = 0, host = '127.0.0.1', token }: HttpOptions,
): Promise<{ url: string; close(): Promise<void> }> {
  if (token === '' || (!token && !LOOPBACK.includes(host))) {
    throw new TenonError('usage', `Anyone who reaches ${host} could call the tools. Give a token.`);
  }
  const handler = createMcpHandler(create, { maxRequestBodySize: MAX_BODY_BYTES });
  const answer = (request: Request) => rejectionOf(request, token) ?? handler.fetch(request);
  const server = createServer(getRequestListener(answer, { overrideGlobalObjects: false }));
  await once(server.listen(port, host), 'listening').catch((cause) => {
    throw new TenonError('usage', `The server cannot listen: ${messageOf(cause)}`, { cause });
  });
  const name = host.includes(':') ? `[${host}]` : host;
  return {
    url: `http://${name}:${(server.address() as AddressInfo).port}${PATH}`,
    async close() {
      const closed = new Promise((resolve) => server.close(resolve));
      await handler.close();
      server.closeAllConnections();
      await closed;
    },
  };
}

function rejectionOf(request: Request, token: string | undefined): Response | undefined {
  // Keep web pages out, whether they use the address directly or through DNS rebinding.
  const rejection =
    originValidationResponse(request, localhostAllowedOrigins()) ??
    (token
      ? checkToken(request, token)
      : hostHeaderValidationResponse(request, localhostAllowedHostnames()));
  if (rejection || new URL(request.url).pathname === PATH) return rejection;
  return new Response(`The server is at ${PATH}.`, { status: 404 });
}

function checkToken({ headers }: Request, token: string): Response | undefined {
  if (hasBearerToken(headers.get('authorization') ?? '', token)) return undefined;
  return new Response('Send the token as "Authorization: Bearer TOKEN".', { status: 401 });
}
