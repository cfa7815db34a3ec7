import { type NewRepo, newRepo } from '../api/hosting.js';
import { validate } from '../api/validate.js';
import { Mutex } from '../core/mutex.js';
import { issueToken, type TokenRequest } from './admin.js';
import { Cleanups } from './cleanups.js';
import { ensureOrg } from './data/orgs.js';
import { saveRepo } from './data/repos.js';
import { validTokenIds } from './data/tokens.js';
import { createApp } from './http/app.js';
import { listen } from './http/listen.js';
import { Streams } from './http/streams.js';
import { Dispatcher } from './runs/dispatcher.js';
import { ServerThreads } from './runs/server-threads.js';
import { startProcess, type WorkerOptions } from './start-process.js';
import { SignInCodes } from './web/sign-in.js';

/** How soon a change by `tenon token` or `tenon org`, in another process, reaches open streams and runs. */
const SWEEP_MS = 1_000;

export type ServerOptions = WorkerOptions;

export interface TenonServer {
  url: string;
  /** Makes the organization and the user too, if they are new. */
  createToken(request: TokenRequest): Promise<string>;
  /** An address of the web app that signs in with that token, until the server ends or, with `isOnce`, only once. */
  linkFor(token: string, options?: { isOnce?: boolean }): string;
  /** As `tenon repo add` does, so a local path works too. */
  addRepo(org: string, repo: NewRepo): Promise<void>;
  /** Gives runs `drainMs` to end, by default none. The rest go on with another worker, or after the next start. */
  close(options?: { drainMs?: number }): Promise<void>;
}

/** Starts what `tenon serve` does. */
export async function startServer(options: ServerOptions = {}): Promise<TenonServer> {
  const cleanups = new Cleanups();
  try {
    const { url, open, close } = await listen(options.host ?? '127.0.0.1', options.port ?? 3500);
    cleanups.add(close);
    const { context, repeat, drain } = await startProcess(options, { servesHttp: true }, cleanups);
    const { db, vault, log } = context;
    const dispatcher = new Dispatcher(context);
    const threads = new ServerThreads(context, dispatcher);
    const streams = new Streams();
    const sweeps = new Mutex();
    const codes = new SignInCodes();
    const sweep = (): Promise<void> =>
      sweeps.runExclusive(() =>
        streams.abortRevoked(() => validTokenIds(db)).then(() => dispatcher.sweep()),
      );
    repeat(SWEEP_MS, sweep);
    // Added a second time, so that requests end before their database is closed.
    cleanups.add(close);
    const app = createApp({ ...context, dispatcher, threads, sweep }, streams, codes);
    open(app.fetch as Parameters<typeof open>[0]);
    log('info', 'listening', { url });
    return {
      url,
      createToken: (request) => issueToken(db, request),
      linkFor: (token, { isOnce = false } = {}) => `${url}/#${codes.issue(token, isOnce)}`,
      async addRepo(org, repo) {
        await saveRepo(
          db,
          vault,
          (await ensureOrg(db, org)).id,
          validate('repository', newRepo, repo),
          'operator',
        );
      },
      async close({ drainMs = 0 } = {}) {
        await drain(drainMs);
        await streams.flush();
        await cleanups.run();
      },
    };
  } catch (error) {
    await cleanups.run();
    throw error;
  }
}
