import { once } from 'node:events';
import type { ServerResponse } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { ApiError } from '../../api/api-error.js';
import { Turns } from '../../core/turns.js';
import type { Caller } from '../data/tokens.js';
import { LIMITS } from './limits.js';

export const HEARTBEAT_MS = 15_000;
const FLUSH_MS = 100;
const MUCH = 250_000;
/** A reader that takes nothing for this long is dropped. It can connect again, and miss nothing stored. */
const STALL_MS = 60_000;

function framed(event: object): string {
  return `${'seq' in event && event.seq ? `id: ${event.seq}\n` : ''}data: ${JSON.stringify(event)}\n\n`;
}

/** A response that goes on. */
export class Stream {
  readonly #response: ServerResponse;
  readonly #turns: Turns;
  #drained: Promise<void> | undefined;
  readonly #over = new AbortController();

  constructor(response: ServerResponse, turns: Turns) {
    this.#turns = turns;
    this.#response = response;
    if (response.closed) this.#over.abort();
    response.once('close', () => this.#over.abort());
  }

  /** Aborts when either side has ended it. */
  get signal(): AbortSignal {
    return this.#over.signal;
  }

  get hasBegun(): boolean {
    return this.#response.headersSent;
  }

  /** It goes with an error too. */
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
      const stall = setTimeout(() => this.cut(), STALL_MS);
      await once(this.#response, 'drain', { signal: this.signal }).catch(() => undefined);
      clearTimeout(stall);
      this.#drained = undefined;
    })();
    await this.#drained;
  }

  async send(event: object): Promise<void> {
    let text = framed(event);
    if (text.length <= MUCH) return this.write(text);
    // The event is shared with other streams, and its text would not be.
    text = '';
    await this.sendMuch(async () => [event]);
  }

  /** One of a user's streams at a time, so that those which nobody reads cannot fill the memory. */
  sendMuch(read: () => Promise<object[]>): Promise<void> {
    return this.#turns.take(async () => {
      for (const event of this.signal.aborted ? [] : await read()) await this.write(framed(event));
    });
  }

  async ended(): Promise<void> {
    if (!this.signal.aborted) await once(this.signal, 'abort');
  }

  end(): void {
    this.#over.abort();
    this.#response.end();
  }

  /** Ends it so that the reader knows that it is not whole. */
  cut(): void {
    this.#over.abort();
    this.#response.socket?.destroySoon();
    setTimeout(() => this.#response.destroy(), 1_000).unref();
  }
}

/** Every open stream, so that none outlasts its token or the server. */
export class Streams {
  readonly #open = new Map<Stream, Caller>();
  readonly #turns = new Map<string, Turns>();

  open(response: ServerResponse, caller: Caller): Stream {
    if ([...this.#open.values()].filter(({ id }) => id === caller.id).length >= LIMITS.streams) {
      throw new ApiError(
        429,
        'limit',
        `You have ${LIMITS.streams} streams open. Close one first.`,
        5,
      );
    }
    const turns = this.#turns.get(caller.id) ?? new Turns();
    this.#turns.set(caller.id, turns);
    const stream = new Stream(response, turns);
    this.#open.set(stream, caller);
    void stream.ended().then(() => this.#open.delete(stream));
    return stream;
  }

  /** Lets the events that are on their way be written. */
  async flush(): Promise<void> {
    if (this.#open.size > 0) await sleep(FLUSH_MS);
  }

  /** `validIds` is read after the streams are listed, so a token that is new is never missed. */
  async cutRevoked(validIds: () => Promise<ReadonlySet<string>>): Promise<void> {
    const open = [...this.#open];
    const valid = open.length > 0 ? await validIds() : new Set();
    for (const [stream, { tokenId }] of open) if (!valid.has(tokenId)) stream.cut();
  }
}
