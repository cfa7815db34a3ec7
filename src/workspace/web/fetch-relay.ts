// Carries the requests of `web_fetch` out of a hosted thread's sandbox, which can neither look up a
// name nor connect. The server makes each request under its own rules, and passes the bytes back.
import type { IncomingMessage, ServerResponse } from 'node:http';
import { pipeline } from 'node:stream/promises';
import { messageOf } from '../../core/errors.js';
import { type HttpResponse, send } from '../../system/http.js';
import { readText } from '../../system/http-body.js';
import { PROXY_PORT } from '../sandbox/linux/port-forwarding.js';
import { parseUrl } from './download.js';
import { HostRefused, type HostRules } from './host-rules.js';
import { openUrl } from './open-url.js';

/** A request to the sandbox's proxy with this header is for the relay. It holds the URL. */
export const FETCH_HEADER = 'x-tenon-fetch';
/** Marks a response that is the relay's own: `refused` or `failed`, with the message as its body. */
const ERROR_HEADER = 'x-tenon-error';
const PASSED_HEADERS = ['content-type', 'content-encoding', 'content-length', 'location'];
const MAX_MESSAGE = 4_000;

/** The sandbox's end. The server sets the deadline, because it may first wait for the user. */
export async function openThroughRelay(url: URL, signal: AbortSignal): Promise<HttpResponse> {
  const headers = { [FETCH_HEADER]: url.href, connection: 'close' };
  const options = { env: {}, headers, signal, silenceMs: 0 };
  const response = await send(`http://127.0.0.1:${PROXY_PORT}`, options);
  const error = response.headers[ERROR_HEADER];
  if (!error) return response;
  const message = await readText(response.body, MAX_MESSAGE);
  throw error === 'refused' ? new HostRefused(message) : new Error(message);
}

/** The server's end. */
export async function relayFetch(
  request: IncomingMessage,
  response: ServerResponse,
  { rules, env }: { rules: HostRules; env: NodeJS.ProcessEnv },
): Promise<void> {
  const controller = new AbortController();
  response.on('close', () => controller.abort());
  try {
    const url = parseUrl(String(request.headers[FETCH_HEADER]));
    const page = await openUrl(url, rules, { env, signal: controller.signal });
    const headers = Object.entries(page.headers).filter(([name]) => PASSED_HEADERS.includes(name));
    await pipeline(page.body, response.writeHead(page.status, Object.fromEntries(headers)));
  } catch (error) {
    if (response.headersSent) return void response.destroy();
    const kind = error instanceof HostRefused ? 'refused' : 'failed';
    response.writeHead(502, { [ERROR_HEADER]: kind }).end(messageOf(error));
  }
}
