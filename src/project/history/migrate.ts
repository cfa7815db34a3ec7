import type { SnapshotStore } from '../../workspace/snapshots/store.js';

/** Converts the runs of a store of format 1. The caller holds the lock, and then writes the label. */
export async function migrateFormat1(_store: SnapshotStore): Promise<void> {
  // TODO: turn each runs/NAME.json into the lines that run-log.ts describes.
}
