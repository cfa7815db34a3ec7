// Groups paths by folder, so that a list of thousands fits a screen.
import { counted } from '../../core/wording.js';

type WithPath = { path: string };

/** One path, or a folder with several. A folder's path ends in a slash. */
export interface PathNode<T> {
  path: string;
  /** Everything at or below the path. */
  items: T[];
  children: PathNode<T>[];
}

/**
 * Builds a tree and returns its top level. A folder with a single child collapses into that child.
 */
export function pathTree<T extends WithPath>(items: readonly T[], folder = ''): PathNode<T>[] {
  const groups = new Map<string, T[]>();
  for (const item of items) {
    const path = item.path.slice(0, item.path.indexOf('/', folder.length) + 1 || undefined);
    const group = groups.get(path) ?? [];
    groups.set(path, group);
    group.push(item);
  }
  return [...groups].map(([path, items]) => {
    const children = items.every((it) => it.path === path) ? [] : pathTree(items, path);
    const [only, second] = children;
    return only && !second ? only : { path, items, children };
  });
}

/**
 * Replaces folders with their children, smallest folder first, while the result fits in `maxRows`.
 */
export function expandFolders<T>(nodes: readonly PathNode<T>[], maxRows: number): PathNode<T>[] {
  const rows = [...nodes];
  for (;;) {
    const [next] = rows
      .filter(({ children }) => children.length > 0 && rows.length + children.length <= maxRows + 1)
      .sort((a, b) => a.items.length - b.items.length);
    if (!next) return rows;
    rows.splice(rows.indexOf(next), 1, ...next.children);
  }
}

/** Such as `src/a.ts`, or `dist/ (1,200 files)`. */
export function describeNode({ path, items, children }: PathNode<unknown>): string {
  return children.length > 0 ? `${path} (${counted(items.length, 'file')})` : path;
}
