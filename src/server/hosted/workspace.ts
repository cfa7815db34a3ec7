import { existsSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import type { RepoDiff } from '../../api/hosting.js';
import { toName } from '../../core/definitions.js';
import { messageOf, TenonError } from '../../core/errors.js';
import type { StoredBody } from '../../core/events.js';
import { newId } from '../../core/ids.js';
import type { Project } from '../../core/project.js';
import type { Run } from '../../core/run.js';
import { Turns } from '../../core/turns.js';
import { someOf } from '../../project/tools/results.js';
import type { Box } from '../box/box.js';
import { Masker } from '../box/masker.js';
import { type Hosting, readHosting, saveHosting } from '../data/checkouts.js';
import type { Database } from '../data/database.js';
import type { OwnedThread } from '../data/directory.js';
import {
  type Environment,
  environmentNamed,
  noteSecrets,
  secretsOf,
} from '../data/environments.js';
import { authorOf } from '../data/users.js';
import type { Vault } from '../data/vault.js';
import type { Personal } from '../personal.js';
import { Branch } from './branch.js';
import type { CloneCache } from './clone-cache.js';
import { diffOf } from './diff.js';
import { hostedProject } from './hosted-project.js';
import { Quarters } from './quarters.js';
import { Remote } from './remote.js';
import { forgetSetup } from './setup.js';

export interface Grounds {
  db: Database;
  vault: Vault;
  clones: CloneCache;
  /** The real path of the server's own folder. */
  home: string;
  personal?: Personal;
}

export type Recorder = (event: StoredBody) => Promise<void>;

type Part = Quarters['parts'][number];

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

const INTERIM = 'Save the work so far\n';

/** All that a hosted thread has on the server's disk. Its jail starts when it is needed. */
export class Workspace {
  readonly #grounds: Grounds;
  readonly #thread: OwnedThread;
  readonly #folder: string;
  readonly #turns = new Turns();
  #state: { hosting: Hosting; branches: Branch[] } | undefined;
  #quarters: Quarters | undefined;

  constructor(grounds: Grounds, thread: OwnedThread) {
    this.#grounds = grounds;
    this.#thread = thread;
    this.#folder = join(grounds.home, 'workspaces', thread.id);
  }

  /** Its jail is running. */
  get isWarm(): boolean {
    return this.#quarters?.box.isAlive === true;
  }

  /** Brings it up to date and ready for a run, and gives its project. `request` names a new branch. */
  async prepare(run: Run, request: string, mayChange: boolean): Promise<Project> {
    const ready = await this.#inTurn(async () => {
      const say = (text: string) => run.record({ type: 'status.reported', text });
      if (!this.#quarters?.box.isAlive) await say('Preparing the workspace…');
      const hadBegun = (await this.#load(request)).branches.every(
        ({ checkout }) => checkout.baseCommit,
      );
      const quarters = await this.#open(run.stopped, true);
      for (const part of hadBegun ? quarters.parts : [])
        await this.#catchUp(quarters, part, run, mayChange);
      await quarters.makeReady(run);
      return quarters;
    });
    // The agent's commands can end their own jail, which costs only the call that was running.
    const revived = (): Promise<Quarters> =>
      this.#inTurn(async () => {
        if (this.#quarters?.box.isAlive) return this.#quarters;
        const quarters = await this.#open(run.stopped);
        return quarters.makeReady(run).then(() => quarters);
      });
    const ask: Box['ask'] = async (id, request, hooks) => {
      const quarters = this.#quarters?.box.isAlive
        ? this.#quarters
        : hooks.signal?.aborted
          ? undefined
          : await revived();
      return quarters?.box.ask(id, request, hooks);
    };
    const targets = ready.parts.map(
      ({ branch }) => `${branch.checkout.repo}: ${branch.name} into ${branch.base.name}`,
    );
    return hostedProject(
      { line: { ask }, home: this.#grounds.home, briefing: ready.briefing, targets },
      run,
    );
  }

  /** Commits and pushes whatever has changed, in every repository, even if one of them fails. */
  publish(message: string, record: Recorder): Promise<void> {
    return this.#inTurn(async () => {
      const { branches } = await this.#load();
      if (!branches.every(({ checkout }) => checkout.baseCommit)) return;
      const quarters = await this.#open();
      const failures: string[] = [];
      for (const part of quarters.parts) {
        await this.#publishOne(quarters, part, message, record).catch((error) =>
          failures.push(messageOf(error)),
        );
      }
      if (failures.length > 0) throw new TenonError('failed', failures.join('\n'));
    });
  }

  /** Gives `work` the branches, and stores what it notes of them. */
  withBranches<T>(
    work: (branches: readonly Branch[], masker: Masker, hosting: Hosting) => Promise<T>,
  ): Promise<T> {
    return this.#inTurn(async () => {
      const { branches, hosting } = await this.#load();
      return work(
        branches.filter(({ checkout }) => checkout.baseCommit),
        this.#quarters?.masker ?? new Masker({}),
        hosting,
      );
    });
  }

  /** While its jail runs, of the files as they are. Otherwise, as they were last saved. */
  async diff(): Promise<RepoDiff[]> {
    const { branches } = this.#state ?? (await this.#inTurn(() => this.#load()));
    const quarters = this.#quarters?.box.isAlive ? this.#quarters : undefined;
    const diffs = branches.map(async (branch, n): Promise<RepoDiff[]> => {
      const { repo, baseCommit, pullRequest } = branch.checkout;
      if (!baseCommit) return [];
      const copy = quarters?.parts[n]?.copy;
      const live = await copy
        ?.tree()
        .then((tree) => diffOf(copy.git, baseCommit, 'HEAD', tree))
        .catch(() => undefined);
      const diff =
        quarters?.masker.value(live) ?? (await diffOf(branch.own, baseCommit, await branch.tip()));
      return [
        { repo, branch: branch.name, base: branch.base.name, baseCommit, pullRequest, ...diff },
      ];
    });
    return (await Promise.all(diffs)).flat();
  }

  /** Moves its files to `trash` if the remote has all that they hold. Otherwise, says why not. */
  reclaim(trash: string): Promise<string | undefined> {
    return this.#inTurn(async () => {
      const { branches } = await this.#load();
      const quarters = branches.every(({ checkout }) => checkout.baseCommit)
        ? await this.#open()
        : undefined;
      for (const { branch, copy } of quarters?.parts ?? []) {
        const tip = await branch.tip();
        const doubt =
          tip === (branch.checkout.pushed ?? branch.base.commit)
            ? await copy.doubt(tip)
            : 'it is not pushed';
        if (doubt) return doubt;
      }
      await this.close();
      delete this.#state?.hosting.secrets;
      if (existsSync(this.#boxFolder)) renameSync(this.#boxFolder, join(trash, newId()));
      return undefined;
    });
  }

  /** Ends its jail, with the services and the commands in it. The files stay. */
  async close(): Promise<void> {
    const quarters = this.#quarters;
    this.#quarters = undefined;
    await quarters?.box.close();
  }

  get #boxFolder(): string {
    return join(this.#folder, 'box');
  }

  #inTurn<T>(work: () => Promise<T>): Promise<T> {
    const { db } = this.#grounds;
    return this.#turns.take(() =>
      work().finally(() => this.#state && saveHosting(db, this.#thread.id, this.#state.hosting)),
    );
  }

  async #load(request?: string): Promise<{ hosting: Hosting; branches: Branch[] }> {
    if (this.#state?.hosting.branch) return this.#state;
    const { db, clones } = this.#grounds;
    const { id, orgId } = this.#thread;
    const hosting = await readHosting(db, id);
    if (request !== undefined) hosting.branch ??= branchFor(request, id);
    const branches = hosting.checkouts.map((checkout) => {
      const remote = new Remote(this.#grounds, orgId, checkout.repo);
      const places = {
        cache: clones.repository(orgId, checkout.repo),
        folder: this.#folder,
        boxFolder: this.#boxFolder,
      };
      return new Branch({ checkout, name: hosting.branch ?? '', remote, clones, ...places });
    });
    this.#state = { hosting, branches };
    return this.#state;
  }

  /** With `mustBeCurrent`, a jail that has an older version of the environment is replaced. */
  async #open(signal?: AbortSignal, mustBeCurrent = false): Promise<Quarters> {
    const { db, vault, home, personal } = this.#grounds;
    const { id: threadId, orgId, userId } = this.#thread;
    const { hosting, branches } = await this.#load();
    const alive = this.#quarters?.box.isAlive ? this.#quarters : undefined;
    if (alive && !mustBeCurrent) return alive;
    const environment = hosting.environment
      ? await environmentNamed(db, orgId, hosting.environment)
      : PLAIN;
    if (alive && isDeepStrictEqual(alive.environment, environment)) return alive;
    await this.close();

    for (const branch of branches) await branch.ensureFolders();
    const options = {
      threadId,
      home,
      boxFolder: this.#boxFolder,
      branches,
      environment,
      rules: personal?.rules,
    };
    const secrets = secretsOf(environment, vault);
    const opening = Quarters.open({
      ...options,
      author: await authorOf(db, userId),
      secrets,
      masker: new Masker(secrets, noteSecrets(hosting, environment, vault)),
    });
    const fetching = Promise.all(branches.map((branch) => branch.begin(signal)));
    await Promise.allSettled([opening, fetching]);
    const quarters = await opening;
    try {
      await fetching;
      // The base must be on record before any file rests on it.
      await saveHosting(db, threadId, hosting);
      await quarters.checkOut();
    } catch (error) {
      await quarters.box.close();
      throw error;
    }
    this.#quarters = quarters;
    return quarters;
  }

  /** Takes in what people have pushed to the branch. Conflicts are the agent's to resolve, if it may. */
  async #catchUp(
    { box, masker }: Quarters,
    { branch, copy }: Part,
    run: Run,
    mayChange: boolean,
  ): Promise<void> {
    const theirs = await branch.newsFromRemote(run.stopped);
    if (!theirs) return;
    if (await copy.git.idOf('MERGE_HEAD'))
      return run.notify(
        `A merge in ${branch.checkout.repo} is not finished. Resolve its conflicts first.`,
      );
    const { repo } = branch.checkout;
    const before = await branch
      .save(copy, INTERIM, masker)
      .catch((error) => run.notify(messageOf(error)));
    // Only the agent can mend that. The merge then comes with the push.
    if (!before) return;
    const hadOwnChanges = (await copy.git.exec(['diff', '--quiet', 'HEAD'])).code !== 0;
    const conflicts = await branch.takeIn(copy, theirs);
    if (hadOwnChanges) await forgetSetup(box);
    if (conflicts.length > 0 && !mayChange) return copy.replaceWith(before);
    const files = someOf(await branch.own.changed(before, theirs), 50);
    const task = `Merging them left conflicts in ${someOf(conflicts, 50)}. Resolve those first.`;
    await run.record({
      type: 'status.reported',
      text: `Took in what was pushed to ${branch.name} of ${repo}.`,
    });
    await run.notify(
      `People have pushed to your branch of ${repo}. These files may differ now: ${files}. ${conflicts.length > 0 ? task : ''}`.trim(),
    );
  }

  async #publishOne(
    { masker, box }: Quarters,
    { branch, copy }: Part,
    message: string,
    record: Recorder,
  ): Promise<void> {
    const { checkout, name } = branch;
    const { repo } = checkout;
    const commit = await branch.save(copy, message, masker);
    if (copy.leftOut)
      await record({
        type: 'warning.raised',
        text: `Some files of ${repo} are not in the commit: ${copy.leftOut}`,
      });
    if (commit === (checkout.pushed ?? checkout.baseCommit)) return;
    await record({
      type: 'changes.saved',
      repo,
      branch: name,
      commit,
      added: 0,
      removed: 0,
      ...checkout.lines,
    });
    const reconcile = async (theirs: string): Promise<void> => {
      const conflicts = await branch.takeIn(copy, theirs);
      await forgetSetup(box);
      if (conflicts.length === 0) return void (await branch.save(copy, INTERIM, masker));
      await copy.replaceWith('HEAD');
      throw new Error(
        `What people have pushed to ${name} of ${repo} conflicts with this run in ${someOf(conflicts, 10)}.`,
      );
    };
    await branch.publish(reconcile).catch((error) => {
      throw new Error(
        `${messageOf(error)}\nThe work is kept on the server. The next run tries again.`,
      );
    });
    await record({ type: 'branch.pushed', repo, branch: name, commit: checkout.pushed ?? commit });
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
