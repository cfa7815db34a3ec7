import { join } from 'node:path';
import type { Database } from '../data/database.js';
import type { Vault } from '../data/vault.js';
import type { Personal } from '../personal.js';
import type { CloneCache } from './clone-cache.js';

/** What all of a machine's workspaces share. */
export interface Machine {
  db: Database;
  vault: Vault;
  clones: CloneCache;
  /** The real path of the server's own folder. */
  home: string;
  /** The folder in `home` that has a folder for each thread. */
  folder: string;
  /** Where the lasting copy of a thread's files is. Only `fileStorageOf` reads it. */
  storage: 'disk' | 'database';
  /** Present in `tenon web`. Only `isolationOf` reads it. */
  personal?: Personal;
}

/** The one folder that a thread's sandbox can write to. Existing workspaces fix its name. */
export function sandboxFolderOf({ folder }: Machine, threadId: string): string {
  return join(folder, threadId, 'box');
}
