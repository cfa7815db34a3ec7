import { createHash } from 'node:crypto';
import { join } from 'node:path';
import { abortable } from '../../core/abort.js';
import { KeyedMutex } from '../../core/mutex.js';
import type { Remote, Source } from './remote.js';
import { ServerRepository } from './server-git.js';

/** One copy of each repository's base branches, whose objects all its threads share. It has no thread's commits. */
export class CloneCache {
  readonly #folder: string;
  readonly #fetches = new KeyedMutex();
  readonly #ensured = new Map<string, Promise<void>>();

  constructor(folder: string) {
    this.#folder = folder;
  }

  /** Found by name and not by id, so that threads keep their commits if the repository is registered again. */
  repository(orgId: string, name: string): ServerRepository {
    return new ServerRepository(join(this.#folder, orgId, `${name}.git`));
  }

  ensure(cache: ServerRepository): Promise<void> {
    const ensured = this.#ensured.get(cache.folder) ?? cache.ensure();
    this.#ensured.set(cache.folder, ensured);
    ensured.catch(() => this.#ensured.delete(cache.folder));
    return ensured;
  }

  /** Gives the branch's commit as the remote has it now. */
  fetch(
    cache: ServerRepository,
    remote: Remote,
    branch: Source,
    signal?: AbortSignal,
  ): Promise<string> {
    // The ref is named by a hash, since `a` and a later `a/b` could not both be refs.
    const ref = `refs/bases/${createHash('sha256')
      .update(typeof branch === 'string' ? branch : ` ${branch.commit}`)
      .digest('hex')}`;
    const fetched = this.#fetches.runExclusive([cache.folder], async () => {
      // A git that was stopped may have left a lock.
      await cache.ensure();
      return remote.fetch(cache, branch, ref, signal);
    });
    return signal ? abortable(fetched, signal) : fetched;
  }
}
