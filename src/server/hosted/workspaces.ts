import { existsSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { ApiError } from '../../api/api-error.js';
import type { Definitions } from '../../core/definitions.js';
import { messageOf } from '../../core/errors.js';
import { Masker } from '../../core/masker.js';
import { ThreadPost } from '../../threads/thread-post.js';
import { storeIn } from '../data/database.js';
import { type OwnedThread, threadsWithIds } from '../data/directory.js';
import type { Log } from '../log.js';
import type { Machine } from './machine.js';
import { Network } from './network.js';
import { Remote } from './remote.js';
import { agentsAt } from './repo-agents.js';
import { HostedSandbox } from './sandbox/hosted-sandbox.js';
import type { ServerRepository } from './server-git.js';
import { emptyTrash, moveToTrash, temporaryFolder } from './trash.js';
import { Workspace } from './workspace.js';

/** A sandbox stays up for a follow-up, with its services warm. */
const IDLE = { ms: 300_000, most: 10 };
const LOOK_MS = 30_000;

type Entry = { workspace: Workspace; users: number; idle?: NodeJS.Timeout };

/** Every hosted thread's workspace: which are in use, which are kept warm, and which can go. */
export class Workspaces {
  readonly #machine: Machine;
  readonly #log: Log;
  /** Those that were last used longest ago come first. */
  readonly #entries = new Map<string, Entry>();
  /** For a workspace that could not be reclaimed, its thread's last change at the time. */
  readonly #kept = new Map<string, string>();
  #hasSandbox = false;

  constructor(machine: Machine, log: Log) {
    this.#machine = machine;
    this.#log = log;
  }

  /** Throws, with the cause and the fix, if threads cannot be kept apart on this machine. */
  async assertSandbox(): Promise<void> {
    if (this.#hasSandbox || this.#machine.personal) return;
    const folder = temporaryFolder(this.#machine.home);
    const options = {
      threadId: '',
      folder,
      readOnly: [],
      hidden: [this.#machine.home],
      variables: {},
    };
    try {
      await (
        await HostedSandbox.start({ ...options, masker: new Masker(), network: new Network([]) })
      ).close();
      this.#hasSandbox = true;
    } catch (error) {
      throw new ApiError(501, 'usage', `This server cannot host threads. ${messageOf(error)}`);
    } finally {
      rmSync(folder, { recursive: true, force: true });
    }
  }

  async branchesOf(orgId: string, repo: string): Promise<string[]> {
    return this.#withRemote(orgId, repo, async (remote, cache) =>
      (await remote.branches(cache, AbortSignal.timeout(LOOK_MS))).slice(0, 5_000),
    );
  }

  async agentsOf(orgId: string, repo: string, branch?: string): Promise<Definitions> {
    return this.#withRemote(orgId, repo, async (remote, cache) => {
      const base = branch ?? (await remote.defaultBranch(cache, AbortSignal.timeout(LOOK_MS)));
      return agentsAt(cache, await this.#machine.clones.fetch(cache, remote, base));
    });
  }

  /** Keeps it until the function that this gives is called. */
  hold(thread: OwnedThread): { workspace: Workspace; release(): void } {
    const entry = this.#entries.get(thread.id) ?? {
      workspace: new Workspace(this.#machine, thread),
      users: 0,
    };
    this.#entries.delete(thread.id);
    this.#entries.set(thread.id, entry);
    clearTimeout(entry.idle);
    entry.users++;
    const release = (): void => {
      if (--entry.users > 0) return;
      entry.idle = setTimeout(() => this.#drop(thread.id), IDLE.ms).unref();
      const warm = [...this.#entries].filter(([, it]) => it.users === 0 && it.workspace.isWarm);
      for (const [id] of warm.slice(0, -IDLE.most)) void this.#drop(id);
    };
    return { workspace: entry.workspace, release };
  }

  async use<T>(thread: OwnedThread, work: (workspace: Workspace) => Promise<T>): Promise<T> {
    const { workspace, release } = this.hold(thread);
    return work(workspace).finally(release);
  }

  /** Frees the disk of threads that have been idle for that long. They come back on demand. */
  async reclaim(idleMs: number, signal: AbortSignal): Promise<void> {
    const { db, folder, isShared } = this.#machine;
    for (const id of existsSync(folder) ? readdirSync(folder) : []) {
      if (signal.aborted || !(isShared || existsSync(join(folder, id, 'box')))) continue;
      const [thread] = await threadsWithIds(db, [id]);
      const isIdle =
        !thread ||
        (thread.status === 'idle' && Date.now() - Date.parse(thread.updatedAt) >= idleMs);
      if (
        !isIdle ||
        this.#entries.get(id)?.users ||
        (thread && this.#kept.get(id) === thread.updatedAt)
      )
        continue;
      // Among several machines the database has it all, and it may have been erased through another.
      if (isShared) await this.remove(id);
      else if (thread) await this.#discardIfSafe(thread);
    }
    await emptyTrash(this.#machine.home);
  }

  async remove(threadId: string): Promise<void> {
    const entry = this.#entries.get(threadId);
    this.#entries.delete(threadId);
    moveToTrash(this.#machine.home, join(this.#machine.folder, threadId));
    await entry?.workspace.close();
    await emptyTrash(this.#machine.home);
  }

  async close(): Promise<void> {
    await Promise.all([...this.#entries.values()].map(({ workspace }) => workspace.close()));
  }

  /** Its commits stay. */
  async #discardIfSafe(thread: OwnedThread): Promise<void> {
    const store = storeIn(this.#machine.db);
    const discard = async (it: Workspace) =>
      (await it.reasonToKeep(store)) ?? void (await it.discard());
    const reasonToKeep = await new ThreadPost(store, thread.id)
      .whileIdle(() => this.use(thread, discard))
      .catch(messageOf);
    if (reasonToKeep) this.#kept.set(thread.id, thread.updatedAt);
    this.#log('info', reasonToKeep ? 'workspace kept' : 'workspace reclaimed', {
      threadId: thread.id,
    });
    await this.#drop(thread.id);
  }

  async #withRemote<T>(
    orgId: string,
    repo: string,
    look: (remote: Remote, cache: ServerRepository) => Promise<T>,
  ): Promise<T> {
    const remote = new Remote(this.#machine, orgId, repo);
    const cache = this.#machine.clones.repository(orgId, (await remote.access()).name);
    await this.#machine.clones.ensure(cache);
    return look(remote, cache).catch((error) =>
      Promise.reject(new ApiError(502, 'failed', messageOf(error))),
    );
  }

  /** It stays known until its sandbox is gone, so that no second one starts on the same files. */
  async #drop(threadId: string): Promise<void> {
    const entry = this.#entries.get(threadId);
    if (entry?.users !== 0) return;
    await entry.workspace.close();
    if (entry.users === 0 && !entry.workspace.isWarm) this.#entries.delete(threadId);
  }
}
