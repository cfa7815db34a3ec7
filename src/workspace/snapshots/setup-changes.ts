// What the setup of a hosted thread's environment has changed in a repository.
import { readFileSync } from 'node:fs';
import { type BytePath, childOf, selfAndAncestors, toFsPath } from './byte-path.js';
import type { FileIndex } from './file-index.js';
import { fromList, type Git } from './run-git.js';

/** Where a repository notes what an environment's setup has made, and will make again. */
export const SETUP = {
  /** Trees of the files that git does not ignore. */
  before: 'refs/tenon/before-setup',
  after: 'refs/tenon/after-setup',
  /** The untracked files and folders that it added, ignored ones too, one on each line. */
  added: '.git/tenon-added',
};

/** Names are relative to the repository's folder. */
export class SetupChanges {
  /** `MODE ID` of each file that git does not ignore. One that setup removed has an empty entry. */
  entries: ReadonlyMap<string, string> = new Map();
  #added = new Set<string>();
  #key = '';

  /** Whether setup added this path, or a folder that holds it. */
  hasAdded(name: string): boolean {
    return [...selfAndAncestors(`/${name}`)].some((path) => this.#added.has(path));
  }

  /** Reads the repository's notes. False if they are as they were. */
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
