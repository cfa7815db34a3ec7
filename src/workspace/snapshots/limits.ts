import { MEGABYTE } from '../files/read.js';

const DAY_MS = 24 * 60 * 60 * 1000;

/** docs/undo.md states these. */
export const LIMITS = {
  fileBytes: 10 * MEGABYTE,
  /** Files and folders that are not ignored. */
  projectEntries: 200_000,
  /** How many entries of ignored folders are looked at, to name those that a command changed. */
  ignoredEntries: 2_000,
  /** What one snapshot may have to read. For the first, that is the whole project. */
  projectBytes: 1024 * MEGABYTE,
  /** The compressed size of the versions that the runs refer to. */
  historyBytes: 1024 * MEGABYTE,
  /** How far a store grows before its garbage is collected. */
  growthBytes: 128 * MEGABYTE,
  runs: 100,
  unusedMs: 90 * DAY_MS,
  /** Not at once, as the project may be on a drive that is unplugged. */
  orphanedMs: 7 * DAY_MS,
  /** A step that has not ended by now never will. */
  stepMs: DAY_MS,
};

export class ProjectTooLarge extends Error {}
