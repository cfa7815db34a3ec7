import { TenonError } from '../core/errors.js';
import type { RunFinished } from '../core/events.js';
import type { ThreadInfo } from '../core/store.js';
import type { Threads } from '../core/threads.js';
import { EXIT } from './exit-code.js';
import type { Reporter } from './output/reporters.js';

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

/** A server that is away cannot confirm a stop. */
const STOP_MS = 10_000;
const UNCONFIRMED = 'Its calls here are stopped, but the run has not confirmed that it ended.';

export interface Following {
  threads: Threads;
  thread: ThreadInfo;
  /** Starts the run, and gives its id. */
  start(): Promise<string>;
  report: Reporter;
  /** For a person at the terminal, who can stop the run. What it gives hears of each event too. */
  attend?(stop: () => void): Reporter;
}

/** Starts a run and reports it to its end. A signal stops it, and a second one exits at once. */
export async function followRun(following: Following): Promise<RunFinished> {
  const { threads, thread, report, attend } = following;
  const ended = new AbortController();
  const events = threads.watch(thread.id, { after: thread.lastSeq, signal: ended.signal });
  try {
    const runId = await following.start();
    const stop = (): void => {
      threads.stop(thread.id, runId).catch(() => threads.close());
      setTimeout(() => ended.abort(), STOP_MS).unref();
    };
    stopOnSignals(stop);

    const attendant = attend?.(stop);
    for await (const event of events) {
      if (event.runId !== runId) continue;
      report(event);
      attendant?.(event);
      if (event.type === 'run.finished') return event;
    }
    if (ended.signal.aborted) throw new TenonError('stopped', UNCONFIRMED);
    throw new Error('The events ended before the run did.');
  } finally {
    ended.abort();
  }
}

function stopOnSignals(stop: () => void): void {
  let firstAt: number | undefined;
  const onSignal = (): void => {
    // A wrapper such as npm passes on the Ctrl-C that the terminal has already sent.
    if (firstAt !== undefined && Date.now() - firstAt > 500) process.exit(EXIT.stopped);
    firstAt ??= Date.now();
    stop();
  };
  for (const signal of SIGNALS) process.on(signal, onSignal);
  // Whoever was reading has gone, as after `| head`.
  process.stdout.once('error', stop);
}
