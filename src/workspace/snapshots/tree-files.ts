import type { BytePath } from './byte-path.js';
import type { SnapshotStore } from './store.js';

export async function filesInTree(
  store: SnapshotStore,
  tree: string,
): Promise<{ path: BytePath; mode: string; id: string }[]> {
  const listed = await store.git(['ls-tree', '-r', '-z', tree]);
  const rows = listed.matchAll(/(\d+) blob (\w+)\t([^\0]*)\0/g);
  return Array.from(rows, ([, mode = '', id = '', path = '']) => ({ path, mode, id }));
}
