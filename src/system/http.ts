import type { ClientRequest, IncomingHttpHeaders, IncomingMessage } from 'node:http';
import type { LookupFunction } from 'node:net';
import { agentFor, proxyFor, transportFor } from './http-agents.js';

const CONNECT_MS = 10_000;
const SILENCE_MS = 60_000;

export interface HttpOptions {
  /** Where `HTTP_PROXY`, `HTTPS_PROXY`, `ALL_PROXY` and `NO_PROXY` are read from. */
  env: NodeJS.ProcessEnv;
  /** How long the server may send nothing. Pass 0 when `signal` carries a deadline of your own. */
  silenceMs?: number;
}

interface HttpRequest extends HttpOptions {
  method?: string;
  headers?: Record<string, string>;
  body?: string | Uint8Array;
  signal?: AbortSignal;
  /** Gives the addresses to connect to. The request then shares no connection with others. */
  lookup?: LookupFunction;
}

export interface HttpResponse {
  status: number;
  headers: IncomingHttpHeaders;
  body: AsyncGenerator<Uint8Array, void>;
  /** Hangs up without reading the rest of the body. */
  close(): void;
}

/** A failure of the connection, as opposed to an answer with an error status. */
export class HttpError extends Error {
  override name = 'HttpError';
  /** False when neither the server nor the proxy was ever reached. */
  readonly connected: boolean;

  constructor(message: string, connected: boolean, cause: unknown) {
    super(message, { cause });
    this.connected = connected;
  }
}

/** Resolves at the response's headers, whatever their status. Redirects are not followed. */
export async function send(address: string | URL, options: HttpRequest): Promise<HttpResponse> {
  const { method, headers, body, signal, lookup, silenceMs = SILENCE_MS } = options;
  const url = new URL(address);
  const proxy = await proxyFor(url, options.env);
  const agent = lookup && !proxy ? false : await agentFor(url, proxy);
  signal?.throwIfAborted();

  return new Promise((resolve, reject) => {
    const request = transportFor(url).request(url, { method, headers, agent, lookup });
    // Common firewalls answer 403 to a request that has none.
    if (!request.hasHeader('user-agent')) request.setHeader('user-agent', 'tenon');
    let connected = false;
    let failure: unknown;

    // A request that has no socket yet, as while a proxy stalls, would not report its own end.
    function fail(cause: unknown): unknown {
      failure ??= signal?.aborted ? signal.reason : explain(cause, url, proxy, connected);
      reject(failure);
      request.destroy();
      return failure;
    }
    const connecting = setTimeout(fail, CONNECT_MS, new Error('timed out')).unref();
    onConnected(request, () => {
      connected = true;
      clearTimeout(connecting);
      request.setTimeout(silenceMs, () => fail(new Error(`silent for ${silenceMs / 1000} s`)));
    });
    signal?.addEventListener('abort', fail);
    request.on('close', () => {
      clearTimeout(connecting);
      signal?.removeEventListener('abort', fail);
    });
    request.on('error', fail);
    request.on('response', (response) =>
      resolve({
        status: response.statusCode ?? 0,
        headers: response.headers,
        body: chunksOf(response, fail),
        close: () => void response.destroy(),
      }),
    );
    request.end(body);
  });
}

function onConnected(request: ClientRequest, listener: () => void): void {
  request.once('socket', (socket) => {
    if (!socket.connecting) listener();
    else socket.once('encrypted' in socket ? 'secureConnect' : 'connect', listener);
  });
}

async function* chunksOf(
  response: IncomingMessage,
  fail: (cause: unknown) => unknown,
): AsyncGenerator<Uint8Array, void> {
  try {
    yield* response;
  } catch (error) {
    throw fail(error);
  }
}

const CAUSES: Record<string, string> = {
  ECONNREFUSED: 'connection refused',
  ECONNRESET: 'closed by the other side',
  ENOTFOUND: 'unknown host',
  EAI_AGAIN: 'the host name could not be looked up',
  EPROTO: 'the server does not speak TLS; try http://',
};

function explain(cause: unknown, url: URL, proxy: URL | undefined, connected: boolean): HttpError {
  const { code = '', message }: Partial<NodeJS.ErrnoException> = Object(cause);
  const known = CAUSES[code];
  const advice = /CERT|SIGNATURE/.test(code) ? '; to trust it, set NODE_EXTRA_CA_CERTS' : '';
  const reason = known ? `${known}, ${code}` : `${message || code}${advice}`;
  // Credentials and queries stay out of the message.
  const route = `${url.origin}${url.pathname}${proxy ? ` through the proxy ${proxy.host}` : ''}`;
  const what = connected ? 'lost the connection to' : 'cannot reach';
  return new HttpError(`${what} ${route} (${reason})`, connected, cause);
}
