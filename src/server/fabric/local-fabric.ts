import { Listeners } from '../../core/listeners.js';
import type { Fabric, Job, JobHandler } from './fabric.js';

const RETRY_MS = 5_000;

/** For a server that is one process. `left` are the jobs that the last one did not finish. */
export function localFabric(left: readonly Job[]): Fabric {
  const jobs = [...left];
  let handler: JobHandler | undefined;
  function nudge(): void {
    for (const job of handler ? jobs.splice(0) : []) {
      handler?.(job, new AbortController().signal).catch(() => {
        setTimeout(() => deliverAgain(job), RETRY_MS).unref();
      });
    }
  }
  /** A job that threw would otherwise keep its slot until the server starts again. */
  function deliverAgain(job: Job): void {
    jobs.push(job);
    nudge();
  }
  return {
    isShared: false,
    queue: {
      add: async (_trx, job) => void jobs.push(job),
      nudge,
      work(given) {
        handler = given;
        nudge();
        return async () => {
          handler = undefined;
        };
      },
    },
    events: new Listeners(),
    wakes: new Listeners(),
    toWorker: new Listeners(),
    toServers: new Listeners(),
    close: async () => undefined,
  };
}
