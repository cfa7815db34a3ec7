import type { Project } from '../../core/project.js';
import type { SqlStore } from '../../store/sql-store.js';
import type { Database } from '../data/database.js';
import type { Vault } from '../data/vault.js';
import type { Fabric } from '../fabric/fabric.js';
import type { Workspaces } from '../hosted/workspaces.js';
import type { Log } from '../log.js';
import type { Metrics } from '../metrics.js';
import type { Personal } from '../personal.js';
import type { ServerModels } from './server-models.js';

/** What all of a server's threads share. */
export interface Backend {
  db: Database;
  store: SqlStore;
  vault: Vault;
  models: ServerModels;
  workspaces: Workspaces;
  fabric: Fabric;
  metrics: Metrics;
  log: Log;
  personal?: Personal;
  /** That of a thread that has none. Its agents are the server's own. */
  noProject: Project;
  /** How long a run waits for its client, or for an answer, before it pauses. */
  pauseAfterMs: number;
  /** Aborts when the server begins to shut down. */
  draining: AbortSignal;
}
