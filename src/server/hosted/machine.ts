import type { Database } from '../data/database.js';
import type { Vault } from '../data/vault.js';
import type { Personal } from '../personal.js';
import type { CloneCache } from './clone-cache.js';

/** What all of a machine's workspaces share. */
export interface Machine {
  db: Database;
  vault: Vault;
  clones: CloneCache;
  /** The real path of the server's own folder, and in it that of the workspaces. */
  home: string;
  folder: string;
  /** A thread may go on on another machine, so all that counts has to be in the database. */
  isShared: boolean;
  personal?: Personal;
}
