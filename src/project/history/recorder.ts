import { randomUUID } from 'node:crypto';
import { preview } from '../../core/clip.js';
import { messageOf } from '../../core/errors.js';
import { sizeInWords, someOf } from '../../core/wording.js';
import { toByteString } from '../../workspace/byte-string.js';
import { asFileError } from '../../workspace/files/file-error.js';
import { isPresent } from '../../workspace/files/folders.js';
import {
  type BytePath,
  display,
  isWithin,
  onDisk,
  parentOf,
  upFrom,
} from '../../workspace/snapshots/byte-path.js';
import { storeVersion } from '../../workspace/snapshots/contents.js';
import { confirm, guessFile } from '../../workspace/snapshots/left-out.js';
import { LIMITS, ProjectTooLarge } from '../../workspace/snapshots/limits.js';
import type { Coverage } from '../../workspace/snapshots/tracker.js';
import type { Gap } from '../../workspace/snapshots/version.js';
import { WorkTrees } from '../../workspace/snapshots/work-trees.js';
import { lineOf } from './attribution.js';
import { claimsOf, NO_CLAIMS } from './claims.js';
import type { Step } from './open-steps.js';
import type { Timeline } from './timeline.js';
import type { Action, Command, Owner, Recorded } from './types.js';

const MAX_SHOWN = 40;

/** Runs the agent's calls as steps of the timeline, and asks first where that cannot be done. */
export class Recorder {
  /** The runs of which a step went unrecorded. */
  readonly incomplete = new Set<string>();
  readonly #unwritten: { step: Step; gaps: Gap[] }[] = [];
  readonly #timeline: Timeline;
  readonly #open: () => Promise<void>;
  /** The runs that may go on although not all can be recorded, and why that is. */
  readonly #accepted = new Map<string, unknown>();

  /** `open` makes the store ready for use. */
  constructor(timeline: Timeline, open: () => Promise<void>) {
    this.#timeline = timeline;
    this.#open = open;
  }

  async command<T>(
    owner: Owner,
    { command = '', cwd = '/' }: Command,
    coverage: Coverage,
    work: Action<T>,
  ): Promise<Recorded<T>> {
    const timeline = this.#timeline;
    const { roots } = coverage;
    const step = newStep(owner, {
      kind: 'command',
      roots,
      claims: claimsOf(command, cwd),
      command: preview(command, MAX_SHOWN) || undefined,
    });
    const warnings: string[] = [];
    const begin = async (): Promise<void> => {
      const known = this.#accepted.get(owner.runId);
      if (known instanceof ProjectTooLarge) throw known;
      await this.#open();
      await timeline.begin(step, coverage, { retries: !known, signal: owner.signal });
    };
    const failure = await begin().catch((error) => error);
    if (failure) {
      owner.signal?.throwIfAborted();
      await this.#accept(owner, failure, warnings);
      this.#noteUnwatched(step, roots);
      return { value: await work(() => {}), warnings };
    }
    const lack = this.#accepted.has(owner.runId) ? undefined : this.#lackOfRoom(roots);
    if (lack) {
      // What changes while the user thinks it over is not the command's work.
      timeline.steps.remove(step);
      await this.#accept(owner, lack, warnings);
      const again = await this.command(owner, { command, cwd }, coverage, work);
      return { ...again, warnings: [...warnings, ...again.warnings] };
    }

    const gaps = this.#unrecordedClaims(step);
    const onStart = () => Object.assign(step, { began: Date.now() });
    const value = await work(onStart).finally(async () => {
      const hasWaited = step.claims.sleeps || owner.hasWaited?.();
      step.isQuick = (!hasWaited && Date.now() - step.began < LIMITS.quickMs) || undefined;
      await this.#open()
        .then(() => gaps.length > 0 && timeline.logs.add(step, { ...lineOf(step), gaps }))
        .then(() => timeline.end(step, owner.leftRunning?.()))
        .catch((error) => this.#giveUp(step, error, warnings));
    });
    return { value, warnings, changesUnrecorded: gaps.length > 0 };
  }

  /** For a file tool. It needs no snapshot of the project, so it does not wait for one. */
  async tool<T>(
    owner: Owner,
    realPaths: readonly string[],
    coverage: Coverage,
    work: Action<T>,
  ): Promise<Recorded<T>> {
    const timeline = this.#timeline;
    const step = newStep(owner, { kind: 'tool', roots: [], claims: NO_CLAIMS });
    const named = realPaths.map(toByteString);
    const warnings: string[] = [];
    const gaps = await this.#gapsAmong(named, coverage);
    const secret = gaps.find(({ path, why }) => why === 'credentials' && isThere(path));
    if (secret) {
      const problem = `${display(timeline.store.root, secret.path)} may hold credentials, which Tenon never copies.`;
      await ask(owner, problem, warnings);
    }
    const recorded = named.filter((path) => !gaps.some((gap) => gap.path === path));
    try {
      await this.#open();
      await timeline.settle(coverage);
      step.paths = [];
      for (const path of new Set(recorded.flatMap(withMissingFolders))) {
        step.paths.push({ path, before: await storeVersion(timeline.store, path) });
      }
      timeline.steps.add(step);
    } catch (error) {
      if (named.some(isThere)) await this.#accept(owner, error, warnings);
      else warnings.push(`Undo does not cover this step. ${explain(error)}`);
      this.#noteUnwatched(step, named);
      return { value: await work(() => {}), warnings };
    }

    const end = async (): Promise<void> => {
      await timeline.recordPaths(step);
      if (gaps.length > 0) timeline.logs.add(step, { ...lineOf(step), gaps });
      // While this step is open, a command that is under way is not given its changes.
      await timeline.settle(coverage);
      timeline.steps.remove(step);
    };
    const value = await work(() => {}).finally(() =>
      end().catch((error) => this.#giveUp(step, error, warnings)),
    );
    return { value, warnings };
  }

  /** Notes the steps that ran unrecorded, so that undo does not pass over their runs. */
  flush(): void {
    try {
      for (let [next] = this.#unwritten; next; [next] = this.#unwritten) {
        this.#timeline.logs.add(next.step, { ...lineOf(next.step), gaps: next.gaps });
        this.#unwritten.shift();
      }
    } catch {
      // The user has heard why the store cannot be written to. There may be room later.
    }
  }

  async #gapsAmong(paths: readonly BytePath[], { roots, barred }: Coverage): Promise<Gap[]> {
    const guesses = new Map(paths.filter(guessFile).map((path) => [path, 'credentials'] as const));
    const secret = await confirm(guesses, new WorkTrees(this.#timeline.store, roots));
    return paths.flatMap((path) => {
      const nearest = [...upFrom(path)].find((it) => barred.has(it) || roots.includes(it));
      const why = secret.get(path) ?? barred.get(nearest ?? '');
      return why ? { path, why } : [];
    });
  }

  /**
   * No snapshot sees into a folder that is left out, but a command line can say what it does there.
   */
  #unrecordedClaims({ claims }: Step): Gap[] {
    const { omitted } = this.#timeline.tracker.index;
    return claims.files.flatMap((path): Gap[] => {
      const why = [...upFrom(parentOf(path))].map((it) => omitted.get(it)).find(Boolean);
      const isAtRisk =
        (why === 'generated' || why === 'excluded') && (path.includes('*') || isThere(path));
      return isAtRisk ? [{ path, why }] : [];
    });
  }

  #lackOfRoom(roots: readonly BytePath[]): Error | undefined {
    const { store, tracker } = this.#timeline;
    const files = [...tracker.index.omitted]
      .filter(([path, why]) => why === 'large' && roots.some((root) => isWithin(root, path)))
      .map(([path]) => ({ path, size: tracker.index.get(path)?.size ?? 0 }))
      .sort((a, b) => b.size - a.size);
    if (files.length === 0) return undefined;
    const names = someOf(
      files.map(({ path }) => display(store.root, path)),
      3,
    );
    const size = sizeInWords(files.reduce((sum, file) => sum + file.size, 0));
    const remedy =
      'Free some disk space, or list what you can replace under noUndo in the settings.';
    return new Error(`There is no room to record ${names} (${size}). ${remedy}`);
  }

  /** Asks once in a run. Rejects if the answer is no. */
  async #accept(owner: Owner, cause: unknown, warnings: string[]): Promise<void> {
    if (!this.#accepted.has(owner.runId)) await ask(owner, explain(cause), warnings);
    this.#accepted.set(owner.runId, cause);
  }

  #noteUnwatched(step: Step, paths: readonly BytePath[]): void {
    const gaps = paths.map((path): Gap => ({ path, why: 'unwatched' }));
    this.incomplete.add(step.runId);
    this.#unwritten.push({ step, gaps });
    this.flush();
  }

  /** The step's file stays, so the next look that succeeds records its changes as uncertain. */
  #giveUp(step: Step, error: unknown, warnings: string[]): undefined {
    this.#timeline.steps.abandon(step);
    this.#noteUnwatched(step, step.paths?.map(({ path }) => path) ?? step.roots);
    warnings.push(`Undo may not cover this step. ${explain(error)}`);
  }
}

function newStep(
  { threadId, runId, isCheck }: Owner,
  rest: Pick<Step, 'kind' | 'roots' | 'claims' | 'command'>,
): Step {
  return { id: randomUUID(), threadId, runId, isCheck, began: Date.now(), ...rest };
}

async function ask(owner: Owner, problem: string, warnings: string[]): Promise<void> {
  if (owner.beforeUnrecorded) await owner.beforeUnrecorded(problem);
  else warnings.push(`Undo does not cover all that this run may change. ${problem}`);
}

function explain(error: unknown): string {
  const failure = asFileError(error);
  if (failure) return `${failure.path} ${failure.problem}.`;
  const remedy =
    error instanceof ProjectTooLarge
      ? ' List what you can replace under noUndo in the settings.'
      : '';
  return messageOf(error) + remedy;
}

function isThere(path: BytePath): boolean {
  return isPresent(onDisk(path));
}

/** The path, and the folders that writing to it would make. */
function withMissingFolders(path: BytePath): BytePath[] {
  return [...upFrom(path)].filter((it) => it === path || !isThere(it));
}
