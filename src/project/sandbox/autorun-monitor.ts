import type { ApprovalRequest } from '../../core/approval.js';
import { clipMiddle } from '../../core/clip.js';
import { messageOf } from '../../core/errors.js';
import { textOf } from '../../core/messages.js';
import type { CallHooks } from '../../core/project.js';
import { someOf } from '../../core/wording.js';
import { pauseWhileBlocked } from '../../system/suspend.js';
import type { AutorunGuard, QuarantinedChange } from '../../workspace/guard/guard.js';
import { type Place, showPath } from '../../workspace/paths.js';
import type { Sandbox } from '../../workspace/sandbox/sandbox.js';
import { MAX_DETAIL } from '../gate/decision.js';
import { refusalAfter } from '../gate/refusals.js';
import type { RecordOperation } from '../undo/change-log.js';

/** A process that repeats a reverted change this often is racing the guard, and is stopped. */
const MAX_REPEATS = 3;
const MAX_NAMED = 20;

/** The tool call on whose behalf the user is asked. Approved changes are recorded for its undo. */
export interface Reviewer {
  approve: CallHooks['approve'];
  record: RecordOperation;
}

/**
 * Runs the `AutorunGuard` for as long as anything in the sandbox can write. The guard reverts new
 * git hooks and settings, which would later run outside the sandbox. This class then asks the user
 * whether to restore them.
 */
export class AutorunMonitor {
  #watching?: Promise<() => void>;
  /** The number of writing calls in progress, and the number ever started. */
  #activeCount = 0;
  #startedCount = 0;
  #isInspectionQueued = false;
  /** Paths that nothing in the sandbox could have changed since the last inspection. */
  frozen: readonly string[] = [];
  #setAside: QuarantinedChange[] = [];

  constructor(
    private readonly place: Place,
    private readonly guard: AutorunGuard,
    private readonly sandbox: Sandbox,
    private readonly warn: (text: string) => void,
  ) {}

  get isWatching(): boolean {
    return this.#watching !== undefined;
  }

  /**
   * Runs work that may write. Changes made while nothing was running are accepted as the user's.
   */
  async during<T>(work: () => Promise<T>): Promise<T> {
    if (this.frozen.length > 0) await this.inspect('sources');
    this.#activeCount += 1;
    this.#startedCount += 1;
    this.frozen = this.sandbox.frozenPaths(true);
    try {
      this.#watching ??= this.guard.accept().then(
        () => this.#watch(),
        (error) => {
          this.#watching = undefined;
          throw error;
        },
      );
      await this.#watching;
      return await work();
    } finally {
      this.#activeCount -= 1;
      await this.inspect();
    }
  }

  /** Runs approved work, whose changes the guard must accept. The caller has paused the sandbox. */
  async exempt<T>(work: () => Promise<T>): Promise<T> {
    if (!this.#watching) return work();
    await this.inspect();
    const watching = this.#watching;
    this.#watching = undefined;
    (await watching)?.();
    return work().finally(() => this.during(() => this.sandbox.resetIfStale()));
  }

  /** Inspects once. Stops watching after a full inspection during which the sandbox was idle. */
  async inspect(depth: 'sources' | 'all' = 'all'): Promise<void> {
    const [watching, startedCount] = [this.#watching, this.#startedCount];
    const stopWatching = await watching?.catch(() => undefined);
    if (!stopWatching || watching !== this.#watching) return;
    const isIdle = this.#activeCount === 0;
    const isLast = isIdle && depth === 'all' && !this.sandbox.isBusy();
    const frozen = this.sandbox.frozenPaths(!isIdle);
    try {
      const found = await this.guard.inspect({ isIdle, depth });
      this.#setAside.push(...found);
      if (startedCount === this.#startedCount) this.frozen = frozen;
      if (this.#isRaced(found)) await this.#stop("A command kept changing git's hooks or config.");
    } catch (error) {
      await this.#stop(`Check git's hooks and config, as Tenon could not: ${messageOf(error)}`);
    }
    if (!isLast || startedCount !== this.#startedCount || watching !== this.#watching) return;
    this.#watching = undefined;
    stopWatching();
  }

  /**
   * Asks whether to restore the reverted changes. Returns a message for the model if the user
   * refuses.
   */
  async review({ approve, record }: Reviewer): Promise<string | undefined> {
    if (this.#setAside.length === 0) return undefined;
    const items = this.#take();
    const request = {
      action: 'Keep new git hooks or settings',
      subject: items.map((it) => this.#describe(it)).join('\n'),
      detail: clipMiddle(items.map(({ detail }) => detail).join('\n\n'), MAX_DETAIL),
      reason: 'Git or Tenon would run them outside the sandbox, with your rights.',
      isUnderWay: true,
    } satisfies ApprovalRequest;
    const answer = await approve(request).catch(() => ({ decision: 'deny' as const }));
    const refusal = refusalAfter(request, answer);
    if (refusal) return `${this.#report(items)} ${textOf(refusal.content)}`;
    const files = items.map(({ path }) => path).filter((path) => !/\/\.git(\/|$)/.test(path));
    await record(files, async () => {
      for (const item of items) await item.restore().catch((error) => this.warn(messageOf(error)));
    });
    return undefined;
  }

  /** Makes a last inspection. Call this after the sandbox has ended. */
  async close(): Promise<void> {
    await this.inspect();
    if (this.#setAside.length > 0) this.#report(this.#take());
  }

  #watch(): () => void {
    const stops = [
      this.guard.watch(() => this.#queueInspection()),
      pauseWhileBlocked((away) => this.sandbox.whilePaused(() => this.exempt(away))),
    ];
    return () => {
      for (const stop of stops) stop();
    };
  }

  #queueInspection(): void {
    if (this.#isInspectionQueued) return;
    this.#isInspectionQueued = true;
    // One inspection covers all file events of one turn of the event loop.
    setImmediate(() => {
      this.#isInspectionQueued = false;
      void this.inspect('sources');
    });
  }

  #isRaced(found: QuarantinedChange[]): boolean {
    const repeats = ({ path, what }: QuarantinedChange) =>
      this.#setAside.filter((it) => it.path === path && it.what === what).length;
    return this.sandbox.isBusy() && found.some((it) => repeats(it) >= MAX_REPEATS);
  }

  async #stop(why: string): Promise<void> {
    this.warn(`${why} The sandbox was stopped.`);
    await this.sandbox.reset(why).catch(() => {});
  }

  /** Takes the reverted changes, keeping only the latest of each kind for each path. */
  #take(): QuarantinedChange[] {
    const items = this.#setAside.splice(0);
    return [...new Map(items.map((it) => [this.#describe(it), it])).values()];
  }

  #describe({ path, what }: QuarantinedChange): string {
    return `${showPath(this.place, path)}: ${what}`;
  }

  #report(items: QuarantinedChange[]): string {
    const named = items.map((it) => `${this.#describe(it)} (kept at ${it.keptAt})`);
    this.warn(`Set aside, as it would run outside the sandbox: ${someOf(named, MAX_NAMED)}`);
    const changes = someOf(
      items.map((it) => this.#describe(it)),
      MAX_NAMED,
    );
    return `Tenon took back these changes, and the rest of the work stands: ${changes}.`;
  }
}
