// Makes an undo all or nothing, even if its process is killed. The journal lists what is about to
// change. The undo counts once its run's log has the new state, and is taken back until then.
import { randomUUID } from 'node:crypto';
import { rmSync } from 'node:fs';
import * as z from 'zod';
import { applyChanges, changesKind, removeTemporaries } from '../../workspace/snapshots/restore.js';
import { parseJson, type SnapshotStore } from '../../workspace/snapshots/store.js';
import { planFiles } from './plan-files.js';
import { Planning } from './planning.js';
import { Change, type RunLogs, type RunState } from './run-log.js';

const FILE = 'journal.json';

const Journal = z.object({
  id: z.string(),
  threadId: z.string(),
  runId: z.string(),
  direction: z.enum(['undo', 'redo']),
  changes: z.array(Change),
});
type Journal = z.infer<typeof Journal>;

/** Runs `apply`, which makes the changes, and records the run's new state. The caller holds the lock. */
export async function withJournal(
  store: SnapshotStore,
  logs: RunLogs,
  { state, ...planned }: Omit<Journal, 'id'> & { state: RunState },
  apply: () => void,
): Promise<void> {
  const id = randomUUID();
  store.write(FILE, JSON.stringify({ id, ...planned }));
  try {
    apply();
    logs.add(planned, { type: 'state', id, ...state });
  } catch (error) {
    await recoverUndo(store, logs);
    throw error;
  }
  rmSync(store.path(FILE));
}

/** The undo or redo that was cut short, if one was. */
export function unfinishedUndo(store: SnapshotStore, logs: RunLogs): Journal | undefined {
  const text = store.read(FILE);
  const journal = text === undefined ? undefined : Journal.safeParse(parseJson(text)).data;
  if (journal && logs.read(journal.runId)?.stateId !== journal.id) return journal;
  if (text !== undefined) rmSync(store.path(FILE), { force: true });
  return undefined;
}

/** Takes back what an unfinished undo or redo has changed. The caller holds the lock. */
export async function recoverUndo(store: SnapshotStore, logs: RunLogs): Promise<void> {
  const journal = unfinishedUndo(store, logs);
  if (!journal) return;
  await store.withFolder((folder) =>
    rollBack(new Planning(store, 'undo', folder), journal.changes),
  );
  rmSync(store.path(FILE));
}

/** It is an undo like any other, so what has been edited since the kill is merged, or else kept. */
async function rollBack(planning: Planning, planned: Journal['changes']): Promise<void> {
  removeTemporaries(planned);
  const made: Journal['changes'] = [];
  for (const change of planned) {
    const now = await planning.present.at(change.path);
    // A folder gets its permissions last, and there is an instant between a file and a folder.
    const wasFolder = change.before?.kind === 'folder' || change.after?.kind === 'folder';
    const isHalfway = now ? wasFolder && now.kind === 'folder' : changesKind(change);
    made.push(isHalfway ? { ...change, after: now } : change);
  }
  const changes = [...(await planFiles(planning, made, 'keep')).changes.values()];
  const wanted = changes.map(({ path, after }) => ({ path, version: after }));
  applyChanges(changes, planning.present, await planning.extract(wanted));
}
