import { ApiError } from '../../api/api-error.js';
import type { TenonClient } from '../../api/client.js';
import {
  type ProjectRequest,
  type RelayEvent,
  type RelayReport,
  relayEvent,
} from '../../api/relay.js';
import { abortable } from '../../core/abort.js';
import type { ApprovalAnswer, ApprovalRequest } from '../../core/approval.js';
import { messageOf } from '../../core/errors.js';
import { INTERRUPTED, NOT_RUN } from '../../core/folds/round.js';
import { newId } from '../../core/ids.js';
import { Turns } from '../../core/turns.js';
import type { Consents } from './consents.js';
import { type LentProject, serveRequest } from './serve-request.js';

/** Results are kept for a while, since the server may end before it has stored one. */
const KEPT_RESULTS = 100;
const MAX_OUTPUT = 64_000;

interface Work {
  request: ProjectRequest;
  stop: AbortController;
  /** Its reports go in order. */
  posts: Turns;
  /** What has yet to be sent. */
  output: string;
  /** Those that wait for an answer, by number. */
  questions: Map<number, { request: ApprovalRequest; resolve(answer: ApprovalAnswer): void }>;
  outcome?: RelayReport;
}

interface Options {
  client: TenonClient;
  threadId: string;
  project: LentProject;
  consents: Consents;
}

/** Lends a project to one thread on a server. However often a call is asked for, it runs once. */
export class Lender {
  /** The user has asked only for agents that change nothing. */
  isReadOnly = true;
  /** The user has stopped the run, which the server may not have heard yet. */
  isStopped = false;
  /** By this, the server knows whether one lender has seen all of a run's calls. */
  readonly id: string = newId();
  readonly #checks = new Set<string>();
  readonly #options: Options;
  readonly #work = new Map<string, Work>();
  /** The ids of all calls that were ever taken up. */
  readonly #begun = new Set<string>();
  readonly #running = new Set<Promise<void>>();
  readonly #closing = new AbortController();
  readonly #kept: string[] = [];
  #questions = 0;

  constructor(options: Options) {
    this.#options = options;
  }

  /** Settles when it is closed, and rejects when the server refuses it or is gone for good. */
  async serve(): Promise<void> {
    const { client, threadId } = this.#options;
    const given = () => ({ params: { id: threadId }, query: { client: this.id } });
    const onData = (data: unknown): void => this.#apply(relayEvent.parse(data));
    await client.connection
      .follow('relay', given, { signal: this.#closing.signal, onOpen() {}, onData })
      .finally(() => this.stopCalls());
  }

  /** At once, whether or not the server can be reached. */
  stopCalls(): void {
    for (const { stop } of this.#work.values()) stop.abort();
  }

  async close(): Promise<void> {
    this.#closing.abort();
    this.stopCalls();
    await Promise.all(this.#running);
  }

  #apply(event: RelayEvent): void {
    if (event.type === 'requests.listed') {
      for (const [id, { request, stop }] of this.#work) {
        const call = request.method === 'call' && !request.call.isCheck ? request.call : undefined;
        const mayBeRejoined = call !== undefined && call.runId === event.openRunId;
        if (!mayBeRejoined && !event.ids.includes(id)) stop.abort();
      }
      return;
    }
    const work = this.#work.get(event.id);
    if (event.type === 'request.cancelled') work?.stop.abort();
    if (event.type === 'question.answered') {
      const asked = work?.questions.get(event.question);
      work?.questions.delete(event.question);
      asked?.resolve(this.#options.consents.settle(asked.request, event.answer));
    }
    if (event.type !== 'request.made') return;
    if (!work) this.#begin(event.id, event.request);
    else if (work.outcome) this.#post(event.id, work, work.outcome);
    else
      for (const [question, { request }] of work.questions)
        this.#post(event.id, work, { type: 'question', question, request });
  }

  #begin(id: string, request: ProjectRequest): void {
    const work: Work = {
      request,
      stop: new AbortController(),
      posts: new Turns(),
      output: '',
      questions: new Map(),
    };
    const isRepeat = request.method === 'call' && (request.mayHaveRun || this.#begun.has(id));
    this.#work.set(id, work);
    if (request.method === 'call') this.#begun.add(id);
    const running = (isRepeat ? Promise.resolve(INTERRUPTED) : this.#perform(id, work))
      .then(
        (value): RelayReport => ({ type: 'result', value }),
        (error): RelayReport => ({ type: 'failure', message: messageOf(error) }),
      )
      .then((outcome) => {
        work.outcome = outcome;
        this.#running.delete(running);
        void this.#post(id, work, outcome).then(() => this.#keep(id));
      });
    this.#running.add(running);
  }

  async #perform(id: string, work: Work): Promise<unknown> {
    const { project, threadId } = this.#options;
    const { signal } = work.stop;
    if (this.isStopped && work.request.method === 'call') return NOT_RUN;
    return serveRequest(
      project,
      work.request,
      { threadId, isReadOnly: this.isReadOnly, checks: this.#checks },
      {
        signal,
        onOutput: (text) => this.#postOutput(id, work, text),
        onWarning: (text) => void this.#post(id, work, { type: 'warning', text }),
        approve: (request) => {
          const question = ++this.#questions;
          const answer = new Promise<ApprovalAnswer>((resolve) =>
            work.questions.set(question, { request, resolve }),
          );
          void this.#post(id, work, { type: 'question', question, request });
          return abortable(answer, signal);
        },
      },
    );
  }

  /** Whatever comes while a report is on its way goes with the next. */
  #postOutput(id: string, work: Work, text: string): void {
    const isQueued = work.output !== '';
    work.output = (work.output + text).slice(-MAX_OUTPUT);
    if (isQueued) return;
    void work.posts.take(() => {
      const report = { type: 'output', text: work.output } as const;
      work.output = '';
      return this.#send(id, report);
    });
  }

  #post(id: string, work: Work, report: RelayReport): Promise<void> {
    return work.posts.take(() => this.#send(id, report));
  }

  /** A report that is lost is sent again when the server repeats its request. */
  async #send(callId: string, body: RelayReport): Promise<void> {
    const { client, threadId: id } = this.#options;
    const given = {
      params: { id, callId },
      query: { client: this.id },
      body,
      signal: this.#closing.signal,
    };
    try {
      await client.request('report', { ...given, isRepeatable: body.type !== 'output' });
    } catch (error) {
      const isRefused = error instanceof ApiError && [400, 413].includes(error.status);
      const message = `The server refused the result: ${messageOf(error)}`;
      if (isRefused && body.type !== 'failure' && body.type !== 'output')
        await this.#send(callId, { type: 'failure', message });
    }
  }

  #keep(id: string): void {
    this.#kept.push(id);
    for (const old of this.#kept.splice(0, this.#kept.length - KEPT_RESULTS))
      this.#work.delete(old);
  }
}
