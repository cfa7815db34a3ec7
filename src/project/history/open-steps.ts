import { readdirSync, rmSync, utimesSync } from 'node:fs';
import { isDeepStrictEqual } from 'node:util';
import { type Holder, hasEnded, thisProcess } from '../../system/process-identity.js';
import { lstatIfPresent } from '../../workspace/files/folders.js';
import type { BytePath } from '../../workspace/snapshots/byte-path.js';
import { parseJson, type SnapshotStore } from '../../workspace/snapshots/store.js';
import type { Change } from '../../workspace/snapshots/version.js';
import { type Claims, NO_CLAIMS } from './claims.js';
import type { StepLine } from './log-format.js';
import type { RunId } from './run-log.js';

/**
 * A step that has not been renewed for this long is over, even if its process cannot be seen from
 * here.
 */
const LEASE_MS = 60 * 60 * 1000;

/** A call of the agent's, or a job that one left, which may be changing files right now. */
export interface Step
  extends RunId,
    Pick<StepLine, 'id' | 'kind' | 'command' | 'began' | 'ended' | 'isQuick' | 'isCheck'> {
  /** The folders in which a command or a job may change anything. */
  roots: readonly BytePath[];
  claims: Claims;
  /** The only paths that a file tool changes, each with what was there. */
  paths?: Change[];
}

type Stored = Step & { holder: Holder };

/** The steps that are under way in any process, as one file for each. */
export class OpenSteps {
  readonly own = new Map<string, Step>();
  readonly #holder = thisProcess();

  constructor(private readonly store: SnapshotStore) {}

  add(step: Step): void {
    const stored: Stored = { ...step, holder: this.#holder };
    this.store.write(`open/${step.id}`, JSON.stringify(stored));
    this.own.set(step.id, step);
  }

  remove({ id }: Step): void {
    this.own.delete(id);
    rmSync(this.store.path('open', id), { force: true });
  }

  /** Leaves a step whose changes could not be recorded for the next look to find. */
  abandon({ id }: Step): void {
    this.own.delete(id);
  }

  /** Shows that this process's steps are still under way. */
  renew(): void {
    for (const step of this.own.values()) {
      const file = this.store.path('open', step.id);
      if (lstatIfPresent(file)) utimesSync(file, new Date(), new Date());
      else this.add(step);
    }
  }

  /** Those whose process has ended have the kind `killed`. */
  list(): Step[] {
    const others = readdirSync(this.store.path('open')).filter((id) => !this.own.has(id));
    return [...this.own.values(), ...others.flatMap((id) => this.#read(id) ?? [])];
  }

  #read(id: string): Step | undefined {
    const step = parseJson(this.store.read(`open/${id}`)) as Stored | undefined;
    if (!step?.claims) return undefined;
    const renewed = lstatIfPresent(this.store.path('open', id))?.mtimeMs ?? 0;
    const isAlive = !isDeepStrictEqual(step.holder, this.#holder) && !hasEnded(step.holder);
    if (isAlive && Date.now() - renewed < LEASE_MS) return step;
    // What it names may have been changed by the user in all the time since.
    return { ...step, kind: 'killed', claims: NO_CLAIMS };
  }
}
