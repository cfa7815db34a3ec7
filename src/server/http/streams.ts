import { once } from 'node:events';
import type { ServerResponse } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { ApiError } from '../../api/api-error.js';
import { Mutex } from '../../core/mutex.js';
import type { Caller } from '../data/tokens.js';
import { HEARTBEAT_MS, LIMITS } from './limits.js';

const FLUSH_MS = 100;
const LARGE_EVENT_CHARACTERS = 250_000;
/** A client that reads nothing for this long is dropped. It can reconnect without missing a stored event. */
const STALL_MS = 60_000;

function toServerSentEvent(event: object): string {
  return `${'seq' in event && event.seq ? `id: ${event.seq}\n` : ''}data: ${JSON.stringify(event)}\n\n`;
}

/** A streaming response: server-sent events, or plain text. */
export class Stream {
  readonly #response: ServerResponse;
  readonly #batchMutex: Mutex;
  #drained: Promise<void> | undefined;
  readonly #closed = new AbortController();

  constructor(response: ServerResponse, batchMutex: Mutex) {
    this.#batchMutex = batchMutex;
    this.#response = response;
    if (response.closed) this.#closed.abort();
    response.once('close', () => this.#closed.abort());
  }

  /** Aborts when either side has ended the response. */
  get signal(): AbortSignal {
    return this.#closed.signal;
  }

  get hasBegun(): boolean {
    return this.#response.headersSent;
  }

  /** The header is sent with an error response too. */
  setHeader(name: string, value: string): void {
    this.#response.setHeader(name, value);
  }

  begin(type: string): void {
    const unbuffered = { 'cache-control': 'no-store, no-transform', 'x-accel-buffering': 'no' };
    const own = { 'content-type': `${type}; charset=utf-8`, 'x-content-type-options': 'nosniff' };
    this.#response.writeHead(200, { ...own, ...unbuffered }).flushHeaders();
  }

  beginEvents(): void {
    this.begin('text/event-stream');
    const heartbeat = setInterval(() => this.write(':\n\n'), HEARTBEAT_MS);
    void this.ended().then(() => clearInterval(heartbeat));
  }

  /** Settles when the reader is ready for more. */
  async write(text: string): Promise<void> {
    if (this.signal.aborted || this.#response.write(text)) return;
    this.#drained ??= (async () => {
      const stall = setTimeout(() => this.abort(), STALL_MS);
      await once(this.#response, 'drain', { signal: this.signal }).catch(() => undefined);
      clearTimeout(stall);
      this.#drained = undefined;
    })();
    await this.#drained;
  }

  async send(event: object): Promise<void> {
    let text = toServerSentEvent(event);
    if (text.length <= LARGE_EVENT_CHARACTERS) return this.write(text);
    // Frees this copy while the event waits. All streams share the event, but not its text.
    text = '';
    await this.sendBatch(async () => [event]);
  }

  /** Only one of a user's streams holds a batch at a time, so that unread streams cannot fill the memory. */
  sendBatch(read: () => Promise<object[]>): Promise<void> {
    return this.#batchMutex.runExclusive(async () => {
      for (const event of this.signal.aborted ? [] : await read())
        await this.write(toServerSentEvent(event));
    });
  }

  async ended(): Promise<void> {
    if (!this.signal.aborted) await once(this.signal, 'abort');
  }

  end(): void {
    this.#closed.abort();
    this.#response.end();
  }

  /** Closes the connection, so that the client knows that the response is incomplete. */
  abort(): void {
    this.#closed.abort();
    this.#response.socket?.destroySoon();
    setTimeout(() => this.#response.destroy(), 1_000).unref();
  }
}

/** Every open stream, so that none outlasts its token or the server. */
export class Streams {
  readonly #open = new Map<Stream, Caller>();
  readonly #mutexByUser = new Map<string, Mutex>();

  open(response: ServerResponse, caller: Caller): Stream {
    if ([...this.#open.values()].filter(({ id }) => id === caller.id).length >= LIMITS.streams) {
      throw new ApiError(
        429,
        'limit',
        `You have ${LIMITS.streams} streams open. Close one first.`,
        5,
      );
    }
    const batchMutex = this.#mutexByUser.get(caller.id) ?? new Mutex();
    this.#mutexByUser.set(caller.id, batchMutex);
    const stream = new Stream(response, batchMutex);
    this.#open.set(stream, caller);
    void stream.ended().then(() => this.#open.delete(stream));
    return stream;
  }

  /** Lets the events that are on their way be written. */
  async flush(): Promise<void> {
    if (this.#open.size > 0) await sleep(FLUSH_MS);
  }

  /** `validIds` is read after the streams are listed, so a token that is new is never missed. */
  async abortRevoked(validIds: () => Promise<ReadonlySet<string>>): Promise<void> {
    const open = [...this.#open];
    const valid = open.length > 0 ? await validIds() : new Set();
    for (const [stream, { tokenId }] of open) if (!valid.has(tokenId)) stream.abort();
  }
}
