import { Hono } from 'hono';
import { Cleanups } from './cleanups.js';
import { listen } from './http/listen.js';
import { startProcess, type WorkerOptions } from './start-process.js';

export interface TenonWorker {
  /** The address of its `/healthz` and `/metrics`, if it was given a port. */
  url?: string;
  /** Gives runs `drainMs` to end, by default none. The rest go on with another worker. */
  close(options?: { drainMs?: number }): Promise<void>;
}

/** Starts what `tenon worker` does. */
export async function startWorker(
  options: WorkerOptions & { databaseUrl: string },
): Promise<TenonWorker> {
  const cleanups = new Cleanups();
  try {
    const listening =
      options.port === undefined
        ? undefined
        : await listen(options.host ?? '127.0.0.1', options.port);
    cleanups.add(() => listening?.close());
    const { context, drain } = await startProcess(options, { servesHttp: false }, cleanups);
    const app = new Hono()
      .get('/healthz', (c) => c.json({ status: 'ok' }))
      .get('/metrics', (c) => context.metrics.respond(c.req.header('authorization')));
    listening?.open(app.fetch);
    context.log('info', 'working', { url: listening?.url });
    return {
      url: listening?.url,
      close: ({ drainMs = 0 } = {}) => drain(drainMs).then(() => cleanups.run()),
    };
  } catch (error) {
    await cleanups.run();
    throw error;
  }
}
