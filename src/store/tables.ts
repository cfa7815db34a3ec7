import type { Generated } from 'kysely';

/** The tables as the latest migration leaves them. Times are ISO 8601, and bodies are JSON. */
export interface Tables {
  threads: {
    id: string;
    name: string | null;
    title: string;
    /**
     * Empty instead of null when there is no project, so that the unique index on names applies.
     */
    project: string;
    folder: string | null;
    created_at: string;
    updated_at: string;
    deleted_at: string | null;
    last_seq: Generated<number>;
    lease_epoch: Generated<number>;
    lease_holder: string | null;
    lease_expires_at: string | null;
  };
  events: { thread_id: string; seq: number; body: string };
  /**
   * A taken item keeps its row with a null `body`, so that posting the same id again is ignored.
   */
  inbox: { position: Generated<number>; thread_id: string; id: string; body: string | null };
  memory: { key: string; body: string };
}
