import { type Change, isSame } from '../../workspace/snapshots/compare.js';
import type { RecordedRun, RecordedStep, Uncovered } from './run-records.js';

export interface NetChange extends Change {
  /** Someone else changed the file between two of the run's steps. */
  isShared: boolean;
}

/** For each path that the run touched, from how it found it to how it left it. */
export function netChanges({ steps }: RecordedRun): NetChange[] {
  const net = new Map<string, NetChange & { ended: number }>();
  for (const { began, ended = began, changes } of steps) {
    for (const { path, before, after } of changes) {
      const known = net.get(path);
      if (!known) {
        net.set(path, { path, before, after, ended, isShared: false });
        continue;
      }
      // Steps that overlap see each other's work, so only a later one must start where one ended.
      const isFolder = !before?.id && !known.after?.id && !after?.id;
      if (began >= known.ended && !isSame(before, known.after) && !isFolder) known.isShared = true;
      if (ended >= known.ended) Object.assign(known, { after, ended });
    }
  }
  return [...net.values()];
}

/** False for a path that the run changed and then changed back. */
export function matters({ before, after, isShared }: NetChange): boolean {
  return isShared || !isSame(before, after);
}

/** What other runs changed while a step of this one was at work, which that step saw as its own. */
export function changedMeanwhile(run: RecordedRun, all: readonly RecordedRun[]): Set<string> {
  const isWithin = ({ began, ended = Infinity }: RecordedStep): boolean =>
    run.steps.some((own) => own.began < began && ended < (own.ended ?? 0));
  const steps = all.flatMap((other) => (other === run || other.undone ? [] : other.steps));
  return new Set(steps.filter(isWithin).flatMap(({ changes }) => changes.map(({ path }) => path)));
}

/** Once for each path and cause. */
export function uncoveredIn({ steps }: RecordedRun): Uncovered[] {
  const all = steps.flatMap(({ uncovered }) => uncovered);
  return [...new Map(all.map((it) => [`${it.why} ${it.path}`, it])).values()];
}
