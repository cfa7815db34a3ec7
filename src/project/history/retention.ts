import { rmSync } from 'node:fs';
import { hasGrown, keepOnly, sizesOf } from '../../workspace/snapshots/garbage.js';
import { LIMITS } from '../../workspace/snapshots/limits.js';
import { netChanges } from './net-changes.js';
import type { RecordedRun, RunRecords } from './run-records.js';

/** Once there is enough to gain, forgets the oldest runs that do not fit and frees their room. */
export async function enforceQuota(records: RunRecords): Promise<void> {
  const { store } = records;
  if (records.count() <= LIMITS.runs * 1.2 && !(await hasGrown(store))) return;

  const { runs, damaged } = records.list();
  for (const file of damaged) rmSync(file);
  const sizes = await sizesOf(store, runs.flatMap(objectsOf));
  const kept = new Set<string>();
  let bytes = 0;
  for (const [position, run] of runs.entries()) {
    const added = new Set(objectsOf(run).filter((id) => !kept.has(id)));
    for (const id of added) bytes += sizes.get(id) ?? 0;
    const fits = position < LIMITS.runs && bytes <= LIMITS.historyBytes;
    if (position === 0 || fits || isRunning(run)) for (const id of added) kept.add(id);
    else records.remove(run);
  }
  await keepOnly(store, [...kept]);
}

/** What a file went through between the run's first step and its last is not needed. */
function objectsOf(run: RecordedRun): string[] {
  const changes = [
    ...netChanges(run),
    ...(run.undone?.forced ?? []),
    ...run.steps.flatMap(({ doubtful = [] }) => doubtful),
  ];
  const versions = changes.flatMap(({ before, after }) => [before?.id, after?.id]);
  return [...versions, ...run.steps.map(({ tree }) => tree)].filter((id) => id !== undefined);
}

function isRunning({ steps }: RecordedRun): boolean {
  return steps.some(({ began, ended }) => !ended && Date.now() - began < LIMITS.stepMs);
}
