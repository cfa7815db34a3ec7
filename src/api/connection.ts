import { EventSourceParserStream } from 'eventsource-parser/stream';
import { onAbort, pause, withDeadline } from '../core/abort.js';
import { type ErrorCode, messageOf, TenonError } from '../core/errors.js';
import { ApiError } from './api-error.js';
import type { Route } from './routes/route.js';
import {
  type BodyFor,
  type ParamsOf,
  type QueryOf,
  type ReplyOf,
  ROUTES,
  type RouteName,
} from './routes.js';
import { failure } from './schemas.js';

/** A server sends something at least every 15 seconds. */
const SILENCE_MS = 45_000;
const REQUEST_MS = 300_000;
const NO_ANSWER = 'it does not answer';
const RETRY_MS = { first: 100, most: 3_000 };
const MAX_EVENT_CHARACTERS = 200_000_000;

export interface ConnectionOptions {
  /** The server's address, without `/v1`. */
  url: string;
  /** Not needed where a cookie or `headers` say who is calling. */
  token?: string;
  headers?: Record<string, string>;
  fetch?: typeof fetch;
  /** How long to keep trying once a server that has answered is gone. Ten minutes by default. */
  patienceMs?: number;
  /** Called with the cause when the server becomes unreachable, and with `undefined` when it is back. */
  onConnection?(problem: string | undefined): void;
}

export type Arguments<N extends RouteName> = Partial<{
  params: ParamsOf<N>;
  query: Partial<QueryOf<N>>;
  body: BodyFor<N>;
  headers: Record<string, string>;
  signal: AbortSignal;
  /** The request is idempotent, so it is retried until it is answered. A GET always is. */
  isRepeatable: boolean;
}>;

/** Sends requests to one server, and retries them across a dropped connection or a restart. */
export class Connection {
  readonly #options: ConnectionOptions;
  #hasAnswered = false;
  #isLost = false;

  constructor(options: ConnectionOptions) {
    this.#options = options;
  }

  /** The server has stopped answering. */
  get isLost(): boolean {
    return this.#isLost;
  }

  async request<N extends RouteName>(name: N, given: Arguments<N> = {}): Promise<ReplyOf<N>> {
    const route: Route = ROUTES[name];
    const once = (): Promise<unknown> =>
      withDeadline({ ms: REQUEST_MS, reason: NO_ANSWER, signal: given.signal }, async (signal) => {
        const text = await (await this.#send(name, given, signal)).text();
        return route.format === 'text' ? text : text ? JSON.parse(text) : undefined;
      });
    const isRepeatable = given.isRepeatable ?? route.method === 'GET';
    return (await this.#withRetries(once, isRepeatable, given.signal)) as ReplyOf<N>;
  }

  /** Calls `onData` with each event until `signal` aborts. Reconnects whenever the stream ends. */
  async follow<N extends RouteName>(
    name: N,
    given: () => Arguments<N>,
    {
      signal,
      onOpen,
      onData,
    }: { signal: AbortSignal; onOpen(): void; onData(data: unknown): void },
  ): Promise<void> {
    while (!signal.aborted) {
      const connection = new AbortController();
      const stopListening = onAbort(signal, () => connection.abort());
      const deadline = { ms: SILENCE_MS, reason: NO_ANSWER, signal: connection.signal };
      const open = () => withDeadline(deadline, (either) => this.#send(name, given(), either));
      try {
        const response = await this.#withRetries(open, 'stream', signal);
        const began = Date.now();
        onOpen();
        for await (const data of dataOf(response)) onData(JSON.parse(data));
        // A stream that ends at once must not be asked for in a tight loop.
        if (Date.now() - began < 1_000) await pause(RETRY_MS.first * 2, signal);
      } catch (error) {
        if (!signal.aborted) throw error;
      } finally {
        stopListening();
        connection.abort();
      }
    }
  }

  async #send<N extends RouteName>(
    name: N,
    given: Arguments<N>,
    signal: AbortSignal,
  ): Promise<Response> {
    const { url, token, fetch: send = fetch } = this.#options;
    const { method, path, format }: Route = ROUTES[name];
    const params: Record<string, string> = given.params ?? {};
    const query = Object.entries(given.query ?? {}).flatMap(([key, value]) =>
      value === undefined ? [] : [[key, String(value)]],
    );
    const route = path.replace(/:(\w+)/g, (_all, key: string) =>
      encodeURIComponent(params[key] ?? ''),
    );
    const address = `${url.replace(/\/+$/, '')}/v1${route}${query.length > 0 ? `?${new URLSearchParams(query)}` : ''}`;
    const type = format === 'text' ? 'text/plain' : 'application/json';
    const headers = {
      ...(token && { authorization: `Bearer ${token}` }),
      'content-type': type,
      ...this.#options.headers,
      ...given.headers,
    };
    const body = format === 'text' ? String(given.body) : JSON.stringify(given.body);
    const response = await send(address, { method, headers, body, signal, redirect: 'error' });
    if (!response.ok) throw await errorOf(response);
    // Many sites and sign-in portals answer every path with an HTML page.
    if (response.headers.get('content-type')?.startsWith('text/html')) {
      await response.body?.cancel();
      throw new Error('that address gives a web page, and not the API');
    }
    this.#hasAnswered = true;
    this.#report(undefined);
    return response;
  }

  async #withRetries<T>(
    attempt: () => Promise<T>,
    isRepeatable: boolean | 'stream',
    signal?: AbortSignal,
  ): Promise<T> {
    const { url, patienceMs = 600_000 } = this.#options;
    // Each wait counts at most its planned length, so that a laptop's sleep does not use up `patienceMs`.
    for (let [waited, delay] = [0, RETRY_MS.first]; ; delay = Math.min(2 * delay, RETRY_MS.most)) {
      const began = performance.now();
      try {
        return await attempt();
      } catch (error) {
        signal?.throwIfAborted();
        waited += Math.min(performance.now() - began, REQUEST_MS);
        const asked = error instanceof ApiError ? error.retryAfterSeconds : undefined;
        const isFinal = error instanceof ApiError && asked === undefined;
        // A stream is retried after a 500 too, since the server's failure may be temporary.
        if (isFinal && !(isRepeatable === 'stream' && error.status === 500)) throw error;
        const mayRetry = asked !== undefined || (isRepeatable && this.#hasAnswered);
        if (!mayRetry || waited >= patienceMs) {
          if (error instanceof ApiError) throw error;
          throw new TenonError(
            'failed',
            `The server at ${url} cannot be reached: ${messageOf(error)}`,
            { cause: error },
          );
        }
        if (asked === undefined && waited >= 500) this.#report(messageOf(error));
        const wait = Math.max(delay, 1_000 * Math.min(asked ?? 0, 60));
        await pause(wait, signal);
        waited += wait;
      }
    }
  }

  #report(problem: string | undefined): void {
    if (this.#isLost === (problem !== undefined)) return;
    this.#isLost = problem !== undefined;
    this.#options.onConnection?.(problem);
  }
}

/** A 5xx without Tenon's error body, such as a proxy's 502, counts as an unreachable server. */
async function errorOf(response: Response): Promise<Error> {
  const { data } = failure.safeParse(await response.json().catch(() => undefined));
  const { status, headers } = response;
  if (!data && status >= 500) return new Error(`status ${status}`);
  const unknown = `That address answered with status ${status}, and not as a Tenon server does.`;
  const { code, message } = data?.error ?? { code: 'usage', message: unknown };
  return new ApiError(
    status,
    code as ErrorCode,
    message,
    Number(headers.get('retry-after')) || undefined,
  );
}

/** The data of each server-sent event. Ends without an error when the connection breaks or falls silent. */
async function* dataOf({ body }: Response): AsyncGenerator<string> {
  let heardAt = Date.now();
  const options = {
    maxBufferSize: MAX_EVENT_CHARACTERS,
    onComment() {
      heardAt = Date.now();
    },
  };
  const reader = body
    ?.pipeThrough(new TextDecoderStream())
    .pipeThrough(new EventSourceParserStream(options))
    .getReader();
  const watch = setInterval(() => {
    if (Date.now() - heardAt > SILENCE_MS) reader?.cancel().catch(() => undefined);
  }, 5_000);
  try {
    for (;;) {
      const next = await reader?.read().catch(() => undefined);
      if (!next || next.done) return;
      heardAt = Date.now();
      yield next.value.data;
    }
  } finally {
    clearInterval(watch);
  }
}
