import { join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { newDatabase } from '../../test/support/databases.js';
import { makeFolder } from '../../test/support/folders.js';
import { postgresFolder } from '../../test/support/postgres.mjs';
import { MemoryStore } from '../core/memory-store.js';
import { pagesOf } from '../core/read-log.js';
import { LEASE_MS } from '../core/store.js';
import { openSqliteStore } from './index.js';
import { migrate } from './migrations.js';
import { openPostgres } from './postgres-database.js';
import { SqlStore } from './sql-store.js';

async function openSqlite(file = join(makeFolder(), 'threads.db')) {
  const store = await openSqliteStore(file);
  onTestFinished(() => store.close());
  return store;
}

async function openPostgresStore() {
  const db = openPostgres(await newDatabase());
  onTestFinished(() => db.destroy());
  await migrate(db);
  return new SqlStore(db);
}

const event = (seq, text = 'x', time = '2100-01-01T00:00:00.000Z') => {
  return { type: 'notice.added', text, threadId: 't', runId: 'r', path: '/', seq, time };
};
const stop = (id) => ({ kind: 'stop', id, runId: 'r' });

describe.each([
  ['in memory', async () => new MemoryStore()],
  ['in SQLite', () => openSqlite()],
  ...(postgresFolder || process.env.TENON_TEST_NO_SKIPS
    ? [['in Postgres', openPostgresStore]]
    : []),
])('a store %s', (_name, open) => {
  async function withThread() {
    const store = await open();
    await store.createThread({ id: 't', name: 'work', title: 'Title', project: '/p' });
    return store;
  }

  test('gives a log in pages of a bounded size, with each event once', async () => {
    const store = await withThread();
    const sizes = [9, 1_500_000, 1_500_000, 1_500_000, 5_000_000, 9];
    const events = sizes.map((size, n) => event(n + 1, 'x'.repeat(size)));
    await store.append(await store.acquire('t'), events, []);
    const pages = [];
    for await (const page of pagesOf(store, 't')) pages.push(page.map(({ seq }) => seq));
    const inDatabase = [[1, 2, 3], [4], [5], [6]];
    expect(pages).toEqual(store instanceof MemoryStore ? [inDatabase.flat()] : inDatabase);
  });

  test('gives back any text exactly, in order, after a given seq', async () => {
    const store = await withThread();
    const events = ["'; drop table events; --", 'nul \0 and half \ud83d', '😀'].map((text, n) =>
      event(n + 1, text),
    );
    await store.append(await store.acquire('t'), events, []);
    expect(await store.read('t', 0)).toEqual(events);
    expect(await store.read('t', 2)).toEqual(events.slice(2));
    expect(await store.getThread('t')).toMatchObject({ lastSeq: 3, updatedAt: events[2].time });
  });

  test('has one holder at a time, and refuses the one before', async () => {
    const store = await withThread();
    const stale = await store.acquire('t');
    await expect(store.acquire('t')).rejects.toMatchObject({ code: 'thread-busy' });
    await store.release(stale);
    const fresh = await store.acquire('t');
    await store.post('t', stop('a'));

    await expect(store.append(stale, [event(1)], ['a'])).rejects.toThrow('took over');
    await expect(store.renew(stale)).rejects.toThrow('took over');
    await store.release(stale);
    expect(await store.pending('t')).toEqual([stop('a')]);
    await store.append(fresh, [event(1, 'fresh')], []);
    expect(await store.read('t', 0)).toEqual([event(1, 'fresh')]);
  });

  test('takes an inbox item once, however often it is posted', async () => {
    const store = await withThread();
    const wake = vi.fn();
    onTestFinished(store.subscribe('t', wake));
    for (const id of ['b', 'a', 'b']) await store.post('t', stop(id));
    expect(wake).toHaveBeenCalled();
    expect(await store.pending('t')).toEqual([stop('b'), stop('a')]);

    await store.append(await store.acquire('t'), [event(1)], ['b']);
    await store.post('t', stop('b'));
    expect(await store.pending('t')).toEqual([stop('a')]);
    await expect(store.post('other', stop('a'))).rejects.toThrow('There is no thread other');
  });

  test('keeps a name unique in its project, and lists the latest first', async () => {
    const store = await withThread();
    const create = (id, project) => store.createThread({ id, name: 'work', title: '', project });
    expect((await create('u', '/p')).id).toBe('t');
    expect((await create('u', '/q')).id).toBe('u');
    await store.append(await store.acquire('t'), [event(1)], []);

    const ids = async (query) => (await store.listThreads(query)).map(({ id }) => id);
    expect(await ids({})).toEqual(['t', 'u']);
    expect(await ids({ limit: 1 })).toEqual(['t']);
    expect(await ids({ name: 'work', project: '/q' })).toEqual(['u']);
    expect(await ids({ idPrefix: 'u' })).toEqual(['u']);
    expect(await ids({ idPrefix: '%' })).toEqual([]);
  });

  test('restores a deleted thread whole, without its name if that is taken', async () => {
    const store = await withThread();
    await store.append(await store.acquire('t'), [event(1)], []);
    await store.setDeleted('t', true);
    expect(await store.listThreads({})).toEqual([]);
    await store.createThread({ id: 'u', name: 'work', title: '', project: '/p' });
    await store.setDeleted('t', false);

    expect(await store.getThread('t')).toMatchObject({ name: undefined, deleted: false });
    expect(await store.read('t', 0)).toEqual([event(1)]);
    await store.eraseThread('t');
    expect([await store.getThread('t'), await store.read('t', 0)]).toEqual([undefined, []]);
  });

  test('remembers the latest value of a key', async () => {
    const store = await open();
    await store.remember('k', { n: 1 });
    await store.remember('k', { n: 2 });
    expect([await store.recall('k'), await store.recall('other')]).toEqual([{ n: 2 }, undefined]);
  });
});

describe('two stores on one file', () => {
  async function twoStores() {
    const file = join(makeFolder(), 'threads.db');
    const stores = [await openSqlite(file), await openSqlite(file)];
    await stores[0].createThread({ id: 't', title: '' });
    return stores;
  }

  test('hand over the lease of a frozen holder when it expires, unless it is renewed', async () => {
    const [frozen, rival] = await twoStores();
    vi.useFakeTimers({ toFake: ['Date'] });
    onTestFinished(() => vi.useRealTimers());
    const lease = await frozen.acquire('t');
    vi.advanceTimersByTime(LEASE_MS - 1);
    await frozen.renew(lease);
    vi.advanceTimersByTime(LEASE_MS - 1);
    await expect(rival.acquire('t')).rejects.toThrow('in use');

    vi.advanceTimersByTime(2);
    await rival.acquire('t');
    await expect(frozen.append(lease, [event(1)], [])).rejects.toThrow('took over');
  });

  test('see nothing of an append that failed part way', async () => {
    const [writer, reader] = await twoStores();
    const lease = await writer.acquire('t');
    await writer.post('t', stop('a'));
    await expect(writer.append(lease, [event(1), event(1)], ['a'])).rejects.toMatchObject({
      code: 'store',
    });
    expect([await reader.read('t', 0), await reader.pending('t')]).toEqual([[], [stop('a')]]);
    expect((await reader.getThread('t')).lastSeq).toBe(0);
  });
});
