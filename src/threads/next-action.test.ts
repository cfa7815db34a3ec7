import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { ThreadState } from '../core/folds/thread-state.js';
import { ROOT_PATH } from '../core/paths.js';
import { nextAction, runStateOf } from './next-action.js';

const message = (id, agent = 'agent') => ({ kind: 'message', id, agent, content: [] });
const stop = (runId) => ({ kind: 'stop', id: `stop:${runId}`, runId });
const startOf = (id, agent = 'agent') => ({ type: 'start', start: { agent, messageId: id } });

const RESUME = { kind: 'resume' };
const TASK = { agent: 'plan', settings: { effort: 'low' } };
const COMPLETED = { isHalted: false };
const STOPPED = { isHalted: true, unfinished: TASK };
const CRASHED = { isHalted: false, openRun: { runId: 'open' }, unfinished: TASK };
const CRASHED_COMPACTING = { ...CRASHED, openRun: { runId: 'open', isAside: true } };

const [IDLE, END, CONTINUE] = ['idle', 'end', 'continue'].map((type) => ({ type }));
const RESUMED = { type: 'start', start: { ...TASK, isResume: true } };
const TWO = [message('a'), message('b', 'ask')];

test.each([
  ['a completed run is followed by the oldest message', COMPLETED, TWO, undefined, startOf('a')],
  ['nothing starts unasked after a stop', STOPPED, TWO, undefined, IDLE],
  ['an open run continues before any message', CRASHED, TWO, undefined, CONTINUE],
  ['an open run with a stop is ended', CRASHED, [stop('open')], RESUME, END],
  ['a stop for another run is ignored', CRASHED, [stop('old')], undefined, CONTINUE],
  ['a resume continues an open run', CRASHED, TWO, RESUME, CONTINUE],
  ['a resume prefers a waiting message to the stopped task', STOPPED, TWO, RESUME, startOf('a')],
  ["a resume keeps the task's agent and settings", STOPPED, [], RESUME, RESUMED],
  ['a resume skips an open compaction', CRASHED_COMPACTING, [], RESUME, RESUMED],
  ['a completed task has nothing to resume', COMPLETED, [], RESUME, IDLE],
  [
    'a new message replaces an open run, with its own agent',
    CRASHED,
    TWO,
    { kind: 'message', messageId: 'b' },
    startOf('b', 'ask'),
  ],
  ['a withdrawn message starts nothing', COMPLETED, TWO, { kind: 'message', messageId: 'c' }, IDLE],
  [
    'a compaction is an aside',
    STOPPED,
    TWO,
    { kind: 'compact' },
    { type: 'start', start: { agent: 'compact', isAside: true } },
  ],
])('%s', (_name, state, inbox, request, expected) => {
  expect(nextAction(state, inbox, request)).toEqual(expected);
});

/** A thread that does what `nextAction` says, and records it in a log. */
class SimulatedThread {
  log = [];
  inbox = [];
  /** The ids of the messages that started a run, in order. */
  started = [];
  #isHalted = false;

  get state() {
    const state = new ThreadState();
    for (const event of this.log) state.apply(event);
    return { ...runStateOf(state), isHalted: this.#isHalted };
  }

  /** Takes actions until the thread is idle. `endings` says how each run ends; the rest complete. */
  run(request, endings = []) {
    for (let [n, pending] = [0, request]; n < 100; n++) {
      const action = nextAction(this.state, this.inbox, pending);
      if (action.type === 'idle') return;
      if (action.type === 'end') {
        this.#finish('stopped');
        continue;
      }
      if (action.type === 'start') this.#start(action.start);
      pending = undefined;
      const ending = endings.shift() ?? 'completed';
      if (ending === 'crash') return;
      this.#finish(ending);
    }
    throw new Error('The thread never became idle.');
  }

  #start(start) {
    if (this.state.openRun) this.#finish('stopped');
    this.#append({ type: 'run.started', runId: `run-${this.log.length}`, ...start });
    if (start.messageId) this.started.push(start.messageId);
    this.inbox = this.inbox.filter(({ id }) => id !== start.messageId);
  }

  #finish(status) {
    const { runId } = this.state.openRun;
    this.#append({ type: 'run.finished', runId, status, checks: {} });
    this.inbox = this.inbox.filter((item) => item.runId !== runId);
    this.#isHalted = status !== 'completed';
  }

  #append(event) {
    this.log.push({ ...event, path: ROOT_PATH, seq: this.log.length + 1 });
  }
}

describe('after any sequence of requests, stops, failures and crashes', () => {
  const operations = fc.array(
    fc.record({
      kind: fc.constantFrom('send', 'queue', 'resume', 'compact', 'recover', 'stop'),
      endings: fc.array(fc.constantFrom('completed', 'stopped', 'error', 'crash'), {
        maxLength: 3,
      }),
    }),
    { maxLength: 25 },
  );

  function threadAfter(given) {
    const [thread, sent, queued] = [new SimulatedThread(), [], []];
    for (const [n, { kind, endings }] of given.entries()) {
      const id = `m${n}`;
      if (kind === 'send' || kind === 'queue') thread.inbox.push(message(id));
      if (kind === 'send') sent.push(id);
      if (kind === 'queue') queued.push(id);
      if (kind === 'stop' && thread.state.openRun)
        thread.inbox.push(stop(thread.state.openRun.runId));
      if (kind === 'send') thread.run({ kind: 'message', messageId: id }, [...endings]);
      if (kind === 'resume' || kind === 'compact') thread.run({ kind }, [...endings]);
      if (kind === 'recover') thread.run(undefined, [...endings]);
    }
    return { thread, sent, queued };
  }
  const always = (check) =>
    fc.assert(
      fc.property(operations, (given) => void check(threadAfter(given))),
      { numRuns: 500 },
    );

  test('a resume finishes the task, and runs each message once and the queued ones in order', () =>
    always(({ thread, sent, queued }) => {
      thread.run(RESUME);
      expect(thread.state.unfinished).toBeUndefined();
      expect(thread.started.toSorted()).toEqual([...sent, ...queued].toSorted());
      expect(thread.started.filter((id) => queued.includes(id))).toEqual(queued);
    }));

  test('recovery leaves no run open, and starts none after a stop or a failure', () =>
    always(({ thread }) => {
      const { openRun, isHalted } = thread.state;
      const mustNotStart = openRun ? thread.inbox.some((it) => it.kind === 'stop') : isHalted;
      const before = thread.log.length;
      thread.run();
      const starts = thread.log.slice(before).filter(({ type }) => type === 'run.started');
      expect(thread.state.openRun).toBeUndefined();
      expect(starts.filter(({ messageId }) => mustNotStart || !messageId)).toEqual([]);
    }));

  test('only a resume depends on more of the log than the server reads for other requests', () =>
    always(({ thread: { state, inbox }, queued }) => {
      const { openRun, isHalted } = state;
      const fromLastEvent = { isHalted, openRun: openRun && { runId: openRun.runId } };
      const forMessage = { kind: 'message', messageId: queued.at(-1) };
      for (const request of [undefined, forMessage, { kind: 'compact' }])
        expect(nextAction(fromLastEvent, inbox, request)).toEqual(
          nextAction(state, inbox, request),
        );
    }));
});
