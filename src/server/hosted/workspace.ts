import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import type { RepoDiff } from '../../api/hosting.js';
import { codeOf, messageOf, TenonError } from '../../core/errors.js';
import { newId } from '../../core/ids.js';
import { Masker } from '../../core/masker.js';
import type { Project } from '../../core/project.js';
import type { Run } from '../../core/run.js';
import { Turns } from '../../core/turns.js';
import type { SqlStore } from '../../store/sql-store.js';
import type { Box } from '../box/box.js';
import type { OwnedThread } from '../data/directory.js';
import {
  type Environment,
  environmentNamed,
  knownSecrets,
  noteSecrets,
  secretsOf,
} from '../data/environments.js';
import { authorOf } from '../data/users.js';
import { takeCheckpoints } from './checkpoints.js';
import { changesOf } from './diff.js';
import { catchUp, publishPart, type Recorder } from './exchange.js';
import { hostedProject } from './hosted-project.js';
import { JailSession, layerOf } from './jail-session.js';
import { type Books, Ledger } from './ledger.js';
import { assertAllKept, tellOfRebuild, warnOfUnkept } from './losses.js';
import type { Machine } from './machine.js';
import { moveToTrash } from './trash.js';

const PLAIN: Environment = {
  id: 'none',
  name: '',
  repos: [],
  setup: [],
  services: [],
  variables: {},
  secrets: {},
  hosts: [],
};

/** All that a hosted thread has on this machine's disk. Its jail starts when it is needed. Each `store` holds the thread's lease. */
export class Workspace {
  readonly #machine: Machine;
  readonly #thread: OwnedThread;
  readonly #boxFolder: string;
  readonly #ledger: Ledger;
  readonly #turns = new Turns();
  #jail: JailSession | undefined;
  /** Its files were made anew, and the model has yet to hear. */
  #isRebuilt = false;

  constructor(machine: Machine, thread: OwnedThread) {
    this.#machine = machine;
    this.#thread = thread;
    this.#boxFolder = join(machine.folder, thread.id, 'box');
    this.#ledger = new Ledger(machine, thread);
  }

  /** Its jail is running. */
  get isWarm(): boolean {
    return this.#alive !== undefined;
  }

  /** Brings it up to date and ready for a run, and gives its project. `request` names a new branch. */
  async prepare(run: Run, store: SqlStore, request: string, mayChange: boolean): Promise<Project> {
    const ready = await this.#inTurn(store, run, async () => {
      if (!this.#alive)
        await run.record({ type: 'status.reported', text: 'Preparing the workspace…' });
      const books = await this.#load(request, run.stopped);
      const hadBegun = haveBegun(books);
      const jail = await this.#open(books, store, run.stopped, true);
      if (this.#isRebuilt) await tellOfRebuild(books.hosting, run);
      this.#isRebuilt = false;
      for (const part of hadBegun ? jail.parts : []) await catchUp(jail, part, run, mayChange);
      await jail.makeReady(run);
      return jail;
    });
    // The agent's commands can end their own jail, which costs only the call that was running.
    const revived = (): Promise<JailSession> =>
      this.#inTurn(store, run, async () => {
        if (this.#alive) return this.#alive;
        const jail = await this.#open(await this.#load(), store, run.stopped);
        return jail.makeReady(run).then(() => jail);
      });
    const ask: Box['ask'] = async (id, request, hooks) => {
      const jail = this.#alive ?? (hooks.signal?.aborted ? undefined : await revived());
      return jail?.box.ask(id, request, hooks);
    };
    const afterChange = async (): Promise<void> => {
      await this.#alive?.publishServers(run);
      if (this.#machine.isShared) await this.#turns.take(() => this.#save(store, run));
    };
    const targets = ready.parts.map(
      ({ branch }) => `${branch.checkout.repo}: ${branch.name} into ${branch.base.name}`,
    );
    return hostedProject(
      { line: { ask }, home: this.#machine.home, briefing: ready.briefing, targets, afterChange },
      run,
    );
  }

  /** Commits and pushes whatever has changed, in every repository, even if one of them fails. */
  publish(store: SqlStore, message: string, record: Recorder): Promise<void> {
    return this.#inTurn(store, undefined, async () => {
      const books = await this.#load();
      if (!haveBegun(books)) return;
      const jail = await this.#open(books, store);
      const failures: string[] = [];
      const saveAndRecord: Recorder = (event) => this.#save(store).then(() => record(event));
      for (const part of jail.parts)
        await publishPart(jail, part, message, saveAndRecord).catch((error) =>
          failures.push(messageOf(error)),
        );
      if (failures.length > 0) throw new TenonError('failed', failures.join('\n'));
    });
  }

  /** Gives `work` the books, and stores what it notes in them. It needs no jail. */
  withBooks<T>(store: SqlStore, work: (books: Books, masker: Masker) => Promise<T>): Promise<T> {
    return this.#inTurn(store, undefined, async () => {
      const books = await this.#load();
      return work(
        { ...books, branches: books.branches.filter(({ checkout }) => checkout.baseCommit) },
        this.#maskerOf(books),
      );
    });
  }

  /** It does not start the jail. */
  async diff(): Promise<RepoDiff[]> {
    const books =
      (!this.#machine.isShared && this.#ledger.books) ||
      (await this.#turns.take(() => this.#load()));
    const parts = this.#alive?.parts;
    const diffs = books.branches.map(async (branch, n): Promise<RepoDiff[]> => {
      const { repo, baseCommit, pullRequest } = branch.checkout;
      if (!baseCommit) return [];
      const changes = this.#maskerOf(books).value(await changesOf(branch, parts?.[n]?.copy));
      const names = { repo, branch: branch.name, base: branch.base.name };
      return [{ ...names, baseCommit, pullRequest, ...changes }];
    });
    return (await Promise.all(diffs)).flat();
  }

  /** Why removing its files would lose something that the remote does not have, if it would. */
  doubt(store: SqlStore): Promise<string | undefined> {
    return this.#inTurn(store, undefined, async () => {
      const books = await this.#load();
      if (!haveBegun(books)) return undefined;
      for (const { branch, copy } of (await this.#open(books, store)).parts) {
        const tip = await branch.tip();
        const doubt = tip === branch.published ? await copy.doubt(tip) : 'it is not pushed';
        if (doubt) return doubt;
      }
      return undefined;
    });
  }

  /** For a move to Postgres: puts what only this disk has into the database. */
  storeFiles(store: SqlStore): Promise<void> {
    return this.#turns.take(async () => {
      const books = await this.#load();
      if (!haveBegun(books)) return;
      const jail = await this.#open(books, store);
      const runId = (await store.read(this.#thread.id, this.#thread.lastSeq - 1))[0]?.runId;
      const packs = await takeCheckpoints(jail, runId);
      assertAllKept(books.hosting);
      for (const { checkout } of books.branches)
        Object.assign(checkout.checkpoint ?? {}, { runId });
      await this.#ledger.save(store, packs);
    });
  }

  /** Ends its jail, with the services and the commands in it. The files stay. */
  async close(): Promise<void> {
    const jail = this.#jail;
    this.#jail = undefined;
    await jail?.box.close();
  }

  /** Moves its working files to the trash. */
  async discard(): Promise<void> {
    await this.close();
    for (const folder of [this.#boxFolder, layerOf(this.#boxFolder)]) {
      moveToTrash(this.#machine.home, folder);
    }
  }

  get #alive(): JailSession | undefined {
    return this.#jail?.box.isAlive ? this.#jail : undefined;
  }

  #maskerOf({ hosting }: Books): Masker {
    return new Masker(knownSecrets(hosting, this.#machine.vault));
  }

  #inTurn<T>(store: SqlStore, run: Run | undefined, work: () => Promise<T>): Promise<T> {
    return this.#turns.take(() => work().finally(() => this.#save(store, run)));
  }

  async #save(store: SqlStore, run?: Run): Promise<void> {
    const jail = this.#machine.isShared && this.#alive;
    const packs = jail ? await takeCheckpoints(jail, run?.runId) : [];
    const { books } = this.#ledger;
    if (run && books && this.#alive) warnOfUnkept(books.hosting, run);
    await this.#ledger.save(store, packs);
  }

  async #load(request?: string, signal?: AbortSignal): Promise<Books> {
    const before = this.#ledger.books;
    const books = await this.#ledger.load(request, signal);
    if (books !== before) await this.close();
    return books;
  }

  /** With `mustBeCurrent`, a jail that has an older version of the environment is replaced. */
  async #open(
    books: Books,
    store: SqlStore,
    signal?: AbortSignal,
    mustBeCurrent = false,
  ): Promise<JailSession> {
    const { db, vault, home, personal, isShared } = this.#machine;
    const { id: threadId, orgId, userId } = this.#thread;
    const { hosting, branches } = books;
    const alive = this.#alive;
    if (alive && !mustBeCurrent) return alive;
    const environment = await environmentOf(db, orgId, hosting.environment, mustBeCurrent);
    if (alive && isDeepStrictEqual(alive.environment, environment)) return alive;
    await this.close();

    for (const branch of branches) await branch.ensureFolders();
    if (isShared) await this.#becomeSite(books);
    noteSecrets(hosting, environment);
    const opening = JailSession.open({
      threadId,
      home,
      branches,
      environment,
      boxFolder: this.#boxFolder,
      personal,
      author: await authorOf(db, userId),
      secrets: secretsOf(environment, vault),
      masker: this.#maskerOf(books),
    });
    const fetching = Promise.all(branches.map((branch) => branch.begin(signal)));
    await Promise.allSettled([opening, fetching]);
    const jail = await opening;
    try {
      await fetching;
      // The base must be on record before any file rests on it.
      await this.#ledger.save(store);
      if (await jail.checkOut()) this.#isRebuilt = true;
    } catch (error) {
      await jail.box.close();
      throw error;
    }
    this.#jail = jail;
    return jail;
  }

  /** If the thread has been on another machine since it was here, the files here are of no use. */
  async #becomeSite({ hosting }: Books): Promise<void> {
    const mark = join(this.#boxFolder, '..', 'site');
    if (existsSync(mark) && readFileSync(mark, 'utf8') === hosting.site) return;
    await this.discard();
    hosting.site = newId();
    writeFileSync(mark, hosting.site);
  }
}

function haveBegun({ branches }: Books): boolean {
  return branches.every(({ checkout }) => checkout.baseCommit);
}

/** Saving the files must not fail because their environment has been removed. */
async function environmentOf(
  db: Machine['db'],
  orgId: string,
  name: string | undefined,
  isNeeded: boolean,
): Promise<Environment> {
  if (!name) return PLAIN;
  return environmentNamed(db, orgId, name).catch((error) =>
    !isNeeded && codeOf(error) === 'usage' ? PLAIN : Promise.reject(error),
  );
}
