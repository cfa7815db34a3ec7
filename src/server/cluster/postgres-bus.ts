import { setTimeout as sleep } from 'node:timers/promises';
import { sql } from 'kysely';
import pg from 'pg';
import { newId } from '../../core/ids.js';
import { type Channel, Listeners } from '../../core/listeners.js';
import { postgresOptions } from '../../store/postgres-database.js';
import type { Database } from '../data/database.js';

/** A NOTIFY payload must be under 8,000 bytes. */
const CHUNK = 7_900;
/** NOTIFY takes a global lock in Postgres, so each process sends its messages in batches. */
const BATCH_MS = 10;
const MAX_WAITING = 200_000_000;
const PING_MS = 5_000;

/** Channels between processes, over LISTEN and NOTIFY. Listeners in this process are called directly. */
export class PostgresBus {
  readonly #url: string;
  readonly #db: Database;
  readonly #self = newId();
  readonly #subscriptions = new Map<string, { listeners: Listeners<never>; chunks: string[] }>();
  readonly #closing = new AbortController();
  /** Each message in JSON, by channel. */
  #waiting = new Map<string, string[]>();
  #waitingSize = 0;
  #sending: Promise<void> | undefined;
  #listening: Promise<void> | undefined;

  constructor(url: string, db: Database) {
    this.#url = url;
    this.#db = db;
  }

  /** Call this before `start`. Without `listens`, this process only sends on it. */
  channel<T>(name: string, listens: boolean): Channel<T> & { listeners: Listeners<T> } {
    const listeners = new Listeners<T>();
    if (listens)
      this.#subscriptions.set(name, {
        listeners: listeners as unknown as Listeners<never>,
        chunks: [],
      });
    return {
      listeners,
      add: (threadId, listener) => listeners.add(threadId, listener),
      notify: (threadId, message) => {
        this.#send(name, JSON.stringify([threadId, message]));
        listeners.notify(threadId, message);
      },
    };
  }

  /** Resolves once it is listening. `onConnected` is also called after each reconnect, since messages may have been missed. */
  start(onConnected: () => void): Promise<void> {
    return new Promise((resolve) => {
      const { signal } = this.#closing;
      this.#listening = (async () => {
        while (!signal.aborted) {
          await this.#listen(() => resolve(onConnected())).catch(() => undefined);
          await sleep(300, undefined, { signal }).catch(() => undefined);
        }
      })();
    });
  }

  async close(): Promise<void> {
    await Promise.race([this.#sending, sleep(2_000, undefined, { ref: false })]);
    this.#closing.abort();
    await this.#listening;
  }

  /** Listens until the connection breaks. */
  async #listen(onListening: () => void): Promise<void> {
    const client = new pg.Client({ ...postgresOptions(this.#url), query_timeout: 2 * PING_MS });
    const broken = new AbortController();
    client
      .on('error', () => broken.abort())
      .on('notification', ({ channel, payload = '' }) => this.#receive(channel, payload));
    try {
      await client.connect();
      await client.query([...this.#subscriptions.keys()].map((name) => `listen ${name}`).join(';'));
      onListening();
      const signal = AbortSignal.any([broken.signal, this.#closing.signal]);
      for (;;) await sleep(PING_MS, undefined, { signal }).then(() => client.query('select 1'));
    } finally {
      await client.end();
    }
  }

  /** The chunks of one transaction come together and in order. */
  #receive(channel: string, payload: string): void {
    const [, sender, left, data = ''] = /^(\w+) (\d+) (.*)$/.exec(payload) ?? [];
    const subscription = this.#subscriptions.get(channel);
    if (!subscription || !sender || sender === this.#self) return;
    subscription.chunks.push(data);
    if (left !== '0') return;
    let messages: [string, never][] = [];
    try {
      messages = JSON.parse(
        Buffer.from(subscription.chunks.splice(0).join(''), 'base64').toString(),
      );
    } catch {
      // The connection broke in the middle of the batch before.
    }
    for (const [threadId, message] of messages) subscription.listeners.notify(threadId, message);
  }

  #send(channel: string, message: string): void {
    if (this.#closing.signal.aborted || this.#waitingSize > MAX_WAITING) return;
    const waiting = this.#waiting.get(channel) ?? [];
    this.#waiting.set(channel, waiting);
    waiting.push(message);
    this.#waitingSize += message.length;
    this.#sending ??= this.#flush();
  }

  async #flush(): Promise<void> {
    await Promise.resolve();
    while (this.#waiting.size > 0) {
      const batch = [...this.#waiting].flatMap(([channel, messages]) => {
        const text = Buffer.from(`[${messages.join()}]`).toString('base64');
        const count = Math.ceil(text.length / CHUNK);
        return Array.from({ length: count }, (_it, n) => [
          channel,
          `${this.#self} ${count - n - 1} ${text.slice(n * CHUNK, (n + 1) * CHUNK)}`,
        ]);
      });
      [this.#waiting, this.#waitingSize] = [new Map(), 0];
      const [channels, payloads] = [0, 1].map((n) => batch.map((it) => it[n]));
      const sent =
        sql`select pg_notify(c, p) from unnest(${channels}::text[], ${payloads}::text[]) as t(c, p)`.execute(
          this.#db,
        );
      await Promise.allSettled([sent, sleep(BATCH_MS)]);
    }
    this.#sending = undefined;
  }
}
