import { MEGABYTE } from '../files/read.js';

const HOUR_MS = 60 * 60 * 1000;
const DAY_MS = 24 * HOUR_MS;

/** docs/undo.md states those that a user can meet. */
export const LIMITS = {
  /** Files and folders that are recorded. */
  entries: 500_000,
  /** What one snapshot may copy. */
  copyBytes: 8_000 * MEGABYTE,
  /** What it may copy before the agent has changed anything, as it may never. */
  earlyCopyBytes: 500 * MEGABYTE,
  /** A file this large is stored as a plain copy, which can be a reflink. */
  largeBytes: MEGABYTE,
  /** Git's object files are stored as hard links if one is this large, or there are this many. */
  linkedBytes: 256 * MEGABYTE,
  linkedObjects: 10_000,
  /** Those links are later replaced by copies, unless all of git's objects are larger than this. */
  unlinkedBytes: 1_000 * MEGABYTE,
  /** What changes during a shorter command is taken for that command's work. */
  quickMs: 1_000,
  runs: 100,
  /** The size of the versions that the runs refer to. */
  historyBytes: 2_000 * MEGABYTE,
  /** A younger run is not forgotten because of its size. */
  youngMs: DAY_MS,
  /** How far a store grows before its garbage is collected. */
  growthBytes: 256 * MEGABYTE,
  /** A file tool stores content before a record refers to it, so a younger object is no garbage. */
  graceMs: HOUR_MS / 6,
  backupMs: 30 * DAY_MS,
  unusedMs: 90 * DAY_MS,
  /** Not at once, as the project may be on a drive that is unplugged. */
  orphanedMs: 7 * DAY_MS,
};

export class ProjectTooLarge extends Error {}
