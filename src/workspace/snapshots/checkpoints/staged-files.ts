// Reads what git has staged in a repository, for its checkpoints.

import { copyFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { fromByteString } from '../../byte-string.js';
import { toFsPath } from '../byte-path.js';
import { type Git, toList } from '../run-git.js';
import type { CheckpointSource } from './types.js';

export class StagedFiles {
  tree = '';
  /** `MODE ID` of each staged file, by relative path. */
  entries: ReadonlyMap<string, string> = new Map();
  readonly #source: CheckpointSource;
  /** The index or commit that the entries were last read from, and git's listing of it. */
  #read = { key: '', listing: '', isOwnIndex: false };

  constructor(source: CheckpointSource) {
    this.#source = source;
  }

  /** Returns whether the entries changed. Without an index, the commit `tip` counts as staged. */
  async update(tip: string): Promise<boolean> {
    const { folder, index } = this.#source;
    const hasIndex = index.repositories.has(`${folder}/.git`);
    const own = hasIndex ? index.get(`${folder}/.git/index`)?.id : undefined;
    if (this.#read.key === (own ?? tip)) return false;
    const git = own ? this.#source.repository : this.#source.git;
    const copy = { index: this.#copy };
    rmSync(copy.index, { force: true });
    if (own) copyFileSync(toFsPath(`${folder}/.git/index`), copy.index);
    else await git(['read-tree', tip], copy);
    const listing = await git(['ls-files', '-z', '-t', '--stage'], copy);
    const isUnchanged = listing === this.#read.listing && this.tree !== '';
    this.#read = { key: own ?? tip, listing, isOwnIndex: own !== undefined };
    if (isUnchanged) return false;

    const [entries, resolved] = [new Map<string, string>(), new Map<string, string>()];
    const rows = listing.matchAll(/(\S) (\d+ \w+) (\d)\t([^\0]*)\0/g);
    for (const [, tag, entry = '', stage, name = ''] of rows) {
      // A tree cannot hold a conflict. Use our side (stage 2), else the base, else their side.
      if (stage === '3' && resolved.has(name)) continue;
      if (stage !== '0') resolved.set(name, `${entry}\t${name}`);
      // Skip files outside a sparse checkout, or they would count as removed.
      if (tag !== 'S') entries.set(name, entry);
    }
    if (resolved.size > 0) {
      const input = toList(resolved.values(), '\0');
      await git(['update-index', '-z', '--index-info'], { ...copy, input });
    }
    this.tree = (await git(['write-tree'], copy)).trim();
    this.entries = entries;
    return true;
  }

  /**
   * Runs a git command that compares the disk with what is staged. It uses the real index file if
   * there is one, because git needs its mtime to detect files changed just after they were staged.
   */
  readonly git: Git = (args) => {
    const { folder, git, repository } = this.#source;
    if (this.#read.isOwnIndex) return repository(args);
    return git(args, { index: this.#copy, workTree: fromByteString(folder) });
  };

  get #copy(): string {
    return join(this.#source.scratch, 'index');
  }
}
