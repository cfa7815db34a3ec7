import { onAbort } from './abort.js';
import { stoppedError } from './errors.js';
import { EventQueue } from './event-queue.js';
import type { TenonEvent } from './events.js';
import { textOf } from './messages.js';
import { type Ending, finishedAs, type Outcome, UNCHECKED } from './outcome.js';
import type { ActiveRun, Run } from './run.js';
import { isStepError } from './steps.js';
import { addUsage, NO_USAGE } from './usage.js';

interface Joining<In, Out> {
  work: { name: string; maxCost?: number; execute(input: In, run: Run): Promise<Out> };
  input: In;
  signal?: AbortSignal;
  maxCost?: number;
  /** The agent continues its earlier conversation in this thread. */
  remembers: boolean;
}

/**
 * Implements `stream` inside another run: yields the events of a step, and then a `run.finished`
 * that is not stored.
 */
export async function* joinRun<In, Out>(
  { run, callId }: ActiveRun,
  { work, input, signal, remembers, maxCost = work.maxCost }: Joining<In, Out>,
): AsyncGenerator<TenonEvent, Outcome<Out>> {
  const queue = new EventQueue();
  const tally = { text: '', usage: NO_USAGE, checks: UNCHECKED };
  let path = run.path;
  const observe = (event: TenonEvent): void => {
    if ('usage' in event) tally.usage = addUsage(tally.usage, event.usage);
    if (event.type === 'reply.finished') tally.text = textOf(event.content).trim() || tally.text;
    if (event.type === 'checks.concluded') tally.checks = event.checks;
    queue.push(event);
  };
  const observed = (given: In, own: Run): Promise<Out> => {
    path = own.path;
    own.observe(observe);
    return work.execute(given, own);
  };

  const controller = new AbortController();
  const stop = () => controller.abort(stoppedError());
  const stopListening = onAbort(signal, stop);
  // The caller expects the error itself, as from a run, and not wrapped as a step's failure.
  const isOwn = (error: unknown): error is Error => isStepError(error) && error.path === path;
  const step = {
    name: work.name,
    key: [callId, input],
    signal: controller.signal,
    ...(remembers && { conversation: work.name }),
  };
  const ending = run
    .once(step, Object.assign(observed, { maxCost }), input)
    .then(
      (output): Ending<Out> => ({ ok: true, output }),
      (error): Ending<Out> => ({ ok: false, error: isOwn(error) ? error.cause : error }),
    )
    .finally(() => queue.close());
  try {
    yield* queue;
    const { threadId, runId } = run;
    const finished = { ...finishedAs(await ending, tally), threadId, runId, path };
    yield finished;
    return { ...(await ending), finished };
  } finally {
    stopListening();
    stop();
    await ending;
  }
}
