import { join } from 'node:path';
import { toName } from '../../core/definitions.js';
import { TenonError } from '../../core/errors.js';
import type { SqlStore } from '../../store/sql-store.js';
import { type Hosting, readHosting, saveHosting } from '../data/checkouts.js';
import type { Database } from '../data/database.js';
import type { OwnedThread } from '../data/directory.js';
import { Branch } from './branch.js';
import type { Machine } from './machine.js';
import { importPacks, type Pack, storePacks } from './packs.js';
import { Remote } from './remote.js';

export type HostedState = { hosting: Hosting; branches: Branch[] };

/** What the database has of a hosted thread, and this machine's copy of its commits. */
export class HostedStateStore {
  /** Changed in place, until `save`. */
  state: HostedState | undefined;
  readonly #machine: Machine;
  readonly #thread: OwnedThread;
  /** What the database had when this last read or wrote it. */
  #seen: string | undefined;

  /** Later packs rest on these, so they go with the next save. */
  #unsaved: Pack[] = [];

  constructor(machine: Machine, thread: OwnedThread) {
    this.#machine = machine;
    this.#thread = thread;
  }

  /** Gives other `HostedState` than before if someone else has changed them. `request` names a new branch. */
  async load(request?: string, signal?: AbortSignal): Promise<HostedState> {
    const { db, clones, isShared, folder: all } = this.#machine;
    const { id, orgId } = this.#thread;
    const hosting = await readHosting(db, id);
    const stored = JSON.stringify(hosting);
    if (this.state?.hosting.branch && stored === this.#seen) return this.state;
    if (request !== undefined) hosting.branch ??= branchFor(request, id);
    const folder = join(all, id);
    const branches = hosting.checkouts.map((checkout) => {
      const remote = new Remote(this.#machine, orgId, checkout.repo);
      const places = {
        cache: clones.repository(orgId, checkout.repo),
        folder,
        sandboxFolder: join(folder, 'box'),
      };
      return new Branch({ checkout, name: hosting.branch ?? '', remote, clones, ...places });
    });
    for (const branch of isShared ? branches : []) {
      if (!branch.checkout.baseCommit) continue;
      await branch.ensureFolders();
      await branch.ensureBase(signal);
      if (await importPacks(this.#machine, id, branch, hosting.packs ?? 0)) continue;
      if (JSON.stringify(await readHosting(db, id)) !== stored) return this.load(request, signal);
      throw new TenonError(
        'store',
        `The database has lost this thread's files of ${branch.checkout.repo}.`,
      );
    }
    [this.state, this.#seen, this.#unsaved] = [{ hosting, branches }, stored, []];
    return this.state;
  }

  /** It fails unless `store` holds the thread's lease, so that a worker which wakes late changes nothing. */
  async save(store: SqlStore, packs: readonly Pack[] = []): Promise<void> {
    if (!this.state) return;
    const { hosting } = this.state;
    if (packs.length > 0) hosting.packs = (hosting.packs ?? 0) + packs.length;
    this.#unsaved.push(...packs);
    const text = JSON.stringify(hosting);
    if (text === this.#seen) return;
    this.#seen = undefined;
    await store.whileHeld(async (held) => {
      const trx = held as unknown as Database;
      await storePacks({ ...this.#machine, db: trx }, this.#thread.id, hosting, this.#unsaved);
      await saveHosting(trx, this.#thread.id, hosting);
    });
    [this.#seen, this.#unsaved] = [text, []];
  }
}

function branchFor(request: string, threadId: string): string {
  const words = toName(
    request
      .slice(0, 200)
      .normalize('NFKD')
      .replace(/[^ -~\n]/g, ''),
  )
    .split('-')
    .slice(0, 5);
  return `tenon/${[words.join('-').slice(0, 40), threadId.slice(0, 8)].filter(Boolean).join('-')}`;
}
