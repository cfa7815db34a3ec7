import { MEGABYTE } from '../files/read.js';

const HOUR_MS = 60 * 60 * 1000;
const DAY_MS = 24 * HOUR_MS;

/** docs/undo.md lists the limits that a user can run into. */
export const LIMITS = {
  /** The maximum number of recorded files and folders. */
  entries: 500_000,
  /** The most that one snapshot may copy. */
  copyBytes: 8_000 * MEGABYTE,
  /** The most to copy in advance, while it is unknown whether the agent will change anything. */
  earlyCopyBytes: 500 * MEGABYTE,
  /** A file this large is stored as a plain copy, which can be a reflink. */
  largeBytes: MEGABYTE,
  /** Git's object files are hard-linked if one has `linkedBytes`, or there are `linkedObjects`. */
  linkedBytes: 256 * MEGABYTE,
  linkedObjects: 10_000,
  /** Those links are later replaced by copies, unless all of git's objects are larger than this. */
  unlinkedBytes: 1_000 * MEGABYTE,
  /** Changes during a command that is shorter than this are attributed to the command. */
  quickMs: 1_000,
  runs: 100,
  /** The total size of the contents that the kept runs refer to. */
  historyBytes: 2_000 * MEGABYTE,
  /** A run younger than this is never removed because of its size. */
  youngMs: DAY_MS,
  /** How much a store may grow between garbage collections. */
  growthBytes: 256 * MEGABYTE,
  /**
   * Younger objects are never collected: a file tool stores content before any log refers to it.
   */
  graceMs: HOUR_MS / 6,
  /** How long backups are kept. */
  backupMs: 30 * DAY_MS,
  /** How long an unused store is kept. */
  unusedMs: 90 * DAY_MS,
  /** How long a store outlives its project, which may only be on an unplugged drive. */
  orphanedMs: 7 * DAY_MS,
};

export class ProjectTooLarge extends Error {}
