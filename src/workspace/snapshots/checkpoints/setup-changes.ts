// Reads what the setup script of a hosted thread's environment changed in a repository. Checkpoints
// leave that out, because setup runs again on a rebuild.
import { readFileSync } from 'node:fs';
import { type BytePath, childOf, selfAndAncestors, toFsPath } from '../byte-path.js';
import type { FileIndex } from '../file-index.js';
import { fromList, type Git } from '../run-git.js';

/** Where a repository stores what setup changed. */
export const SETUP = {
  /** `before` and `after` point to trees of the files that git does not ignore. */
  before: 'refs/tenon/before-setup',
  after: 'refs/tenon/after-setup',
  /**
   * Lists the untracked files and folders that setup added, including ignored ones, one per line.
   */
  added: '.git/tenon-added',
};

/** Names are relative to the repository's folder. */
export class SetupChanges {
  /** `MODE ID` of each changed file that git does not ignore, or '' if setup removed it. */
  entries: ReadonlyMap<string, string> = new Map();
  #added = new Set<string>();
  #key = '';

  /** Whether setup added this path, or a folder that holds it. */
  hasAdded(name: string): boolean {
    return [...selfAndAncestors(`/${name}`)].some((path) => this.#added.has(path));
  }

  /** Rereads what `SETUP` names. Returns whether it changed. */
  async update(folder: BytePath, index: FileIndex, git: Git): Promise<boolean> {
    const refs = index.repositories.get(`${folder}/.git`);
    const [before, after] = [refs?.get(SETUP.before), refs?.get(SETUP.after)];
    const list = childOf(folder, SETUP.added);
    const key = `${before} ${after} ${index.get(list)?.id}`;
    if (key === this.#key) return false;
    const raw = before && after ? await git(['diff-tree', '-r', '-z', before, after]) : '';
    const entries = Array.from(
      raw.matchAll(/:\d+ (\d+) \w+ (\w+) (\w)\0([^\0]*)\0/g),
      ([, mode, id, status, name = '']) => [name, status === 'D' ? '' : `${mode} ${id}`] as const,
    );
    // An earlier release kept no list, so its setup may have added anything.
    const unknown = before ? '/\n' : '';
    const text =
      index.get(list)?.kind === 'file' ? readFileSync(toFsPath(list), 'latin1') : unknown;
    this.#added = new Set(fromList(text).map((line) => `/${line.replace(/\/$/, '')}`));
    this.entries = new Map(entries);
    this.#key = key;
    return true;
  }
}
