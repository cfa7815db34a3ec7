import { existsSync, readdirSync, rmSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { LIMITS } from './limits.js';
import { readJson, type SnapshotStore, StoreLabel } from './store.js';

const MAX_LOOSE_OBJECTS = 5_000;
const MAX_PACKS = 50;

/** Whether the store has grown enough since its last collection to be worth another. */
export async function hasGrown(store: SnapshotStore): Promise<boolean> {
  const { bytes, loose, packs } = await measure(store);
  const growth = bytes - (Number(readJson(store.path('collected.json'))) || 0);
  return growth > LIMITS.growthBytes || loose > MAX_LOOSE_OBJECTS || packs > MAX_PACKS;
}

/** The room that each of these objects takes. Missing ones are left out. */
export async function sizesOf(
  store: SnapshotStore,
  ids: readonly string[],
): Promise<Map<string, number>> {
  const format = '--batch-check=%(objectname) %(objectsize:disk)';
  const listed = await store.git(['cat-file', format], { input: lines(ids) });
  const rows = listed.matchAll(/^(\w+) (\d+)$/gm);
  return new Map(Array.from(rows, ([, id = '', size]) => [id, Number(size)]));
}

/** Packs these objects and the latest snapshot, and only then removes everything else. */
export async function keepOnly(store: SnapshotStore, ids: readonly string[]): Promise<void> {
  const { tree } = Object(readJson(store.path('index.json')));
  const present = await sizesOf(store, tree ? [...ids, tree] : ids);
  const pack = ['pack-objects', '--revs', '--quiet', '--window=0', store.path('objects/pack/pack')];
  const name = (await store.git(pack, { input: lines([...present.keys()]) })).trim();
  const clear = (folder: string, kept: string): void => {
    for (const entry of readdirSync(store.path(folder))) {
      if (!entry.includes(kept))
        rmSync(store.path(folder, entry), { recursive: true, force: true });
    }
  };
  clear('objects/pack', name);
  clear('objects', 'pack');
  store.write('collected.json', String((await measure(store)).bytes));
}

/** Removes the stores of other projects that are gone, or have long been left alone. */
export function removeAbandonedStores(store: SnapshotStore): void {
  const parent = dirname(store.folder);
  for (const folder of readdirSync(parent).map((name) => join(parent, name))) {
    const label = StoreLabel.safeParse(readJson(join(folder, 'store.json'))).data;
    const limit = label && !existsSync(label.root) ? LIMITS.orphanedMs : LIMITS.unusedMs;
    // Taking a store's lock renews a folder in it, and so its own time.
    const used = statSync(folder, { throwIfNoEntry: false })?.mtimeMs ?? Date.now();
    if (Date.now() - used > limit) rmSync(folder, { recursive: true, force: true });
  }
}

async function measure(
  store: SnapshotStore,
): Promise<{ bytes: number; loose: number; packs: number }> {
  const report = await store.git(['count-objects', '-v']);
  const read = (name: string): number =>
    Number(new RegExp(`^${name}: (\\d+)`, 'm').exec(report)?.[1]);
  const kilobytes = read('size') + read('size-pack') + read('size-garbage');
  return { bytes: kilobytes * 1024, loose: read('count'), packs: read('packs') };
}

function lines(ids: readonly string[]): Buffer[] {
  return ids.length > 0 ? [Buffer.from(`${ids.join('\n')}\n`)] : [];
}
