import { abortable } from './abort.js';
import type { ApprovalAnswer, ApprovalRequest } from './approval.js';
import { TenonError } from './errors.js';
import type { Envelope, LiveBody, PinOptions, StoredBody } from './events.js';
import type { Conversation } from './folds/conversation.js';
import { Inbox, type ItemOf } from './inbox.js';
import type { Journal } from './journal.js';
import type { Store } from './store.js';
import { NO_USAGE, type Usage } from './usage.js';

/** Answers a run's requests for approval. */
export type Approver = (request: ApprovalRequest) => ApprovalAnswer | Promise<ApprovalAnswer>;

export interface RunSettings {
  /** US dollars. No request starts once the run has spent this much. */
  maxCost?: number;
  /** Who answers approvals: a function, or whoever writes to the inbox. By default, nobody. */
  approver?: Approver | 'inbox';
}

/** What an agent, a tool or a processor has of the run that it is part of. */
export class Run {
  readonly signal: AbortSignal;
  readonly #journal: Journal;
  readonly #envelope: Envelope;
  readonly #settings: RunSettings;
  readonly #inbox: Inbox;
  readonly #warnings = new Set<string>();

  constructor(journal: Journal, envelope: Envelope, signal: AbortSignal, settings: RunSettings) {
    this.signal = signal;
    this.#journal = journal;
    this.#envelope = envelope;
    this.#settings = settings;
    this.#inbox = new Inbox(journal.store, journal.threadId);
  }

  get threadId(): string {
    return this.#envelope.threadId;
  }

  get runId(): string {
    return this.#envelope.runId;
  }

  get store(): Store {
    return this.#journal.store;
  }

  /** What this agent knows, up to the last stored event. */
  get conversation(): Conversation {
    return this.#journal.state.conversation(this.#envelope.path);
  }

  /** What the whole run has spent. */
  get usage(): Usage {
    return this.#journal.state.openRun?.usage ?? NO_USAGE;
  }

  /** This run, after any before it that were stopped or failed, whose work it goes on with. */
  get runIds(): readonly string[] {
    return this.#journal.state.unfinishedRunIds;
  }

  /** Stores an event. `taken` names the inbox items that it stands for. */
  async record(body: StoredBody, taken?: readonly string[]): Promise<void> {
    // Work that ignored its signal may wake up when the thread has moved on.
    if (!this.#isOpen) throw new TenonError('stopped', 'The run has ended.');
    await this.#journal.record(this.#envelope, body, taken);
  }

  /** Streams progress without storing it. */
  emit(body: LiveBody): void {
    if (this.#isOpen) this.#journal.emit({ ...body, ...this.#envelope });
  }

  /** Tells the model something at its next step. */
  notify(text: string): Promise<void> {
    return this.record({ type: 'notice.added', text });
  }

  /**
   * States a fact that holds until it is replaced. The model is told when the text under `key`
   * changes (unless `quiet`), and again after every compaction.
   */
  async pin(key: string, text: string, options: PinOptions = {}): Promise<void> {
    if (this.conversation.pins.get(key)?.text === text) return;
    await this.record({ type: 'notice.pinned', key, text, ...options });
  }

  /** Withdraws a pinned fact, and tells the model `text`. */
  async unpin(key: string, text: string): Promise<void> {
    if (this.conversation.pins.has(key)) await this.record({ type: 'notice.unpinned', key, text });
  }

  /** Tells the user something, once in a run. */
  warn(text: string): void {
    if (this.#warnings.has(text)) return;
    this.#warnings.add(text);
    // A store that is failing will fail the run at its next event.
    this.record({ type: 'warning.raised', text }).catch(() => undefined);
  }

  /** Throws when the run was stopped or has spent its budget. Call it before each request. */
  assertMayContinue(): void {
    this.signal.throwIfAborted();
    const { maxCost } = this.#settings;
    const cost = this.usage.cost ?? 0;
    if (maxCost === undefined) return;
    if (this.#journal.state.openRun?.isUnpriced) {
      this.warn(`This model's price is unknown, so the budget of $${maxCost} cannot be enforced.`);
    }
    if (cost < maxCost) return;
    const spent = cost.toFixed(4);
    throw new TenonError('limit', `The run reached its budget of $${maxCost} ($${spent} spent).`);
  }

  /** Asks the person in charge about a call. The question and the answer go into the log. */
  async approve(callId: string, request: ApprovalRequest): Promise<ApprovalAnswer> {
    const ids = { callId, approvalId: this.conversation.nextApprovalId(callId) };
    await this.record({ type: 'approval.requested', ...ids, request });
    const { answer, id } = await this.#ask(ids.approvalId, request);
    await this.record({ type: 'approval.answered', ...ids, answer }, id ? [id] : []);
    return answer;
  }

  /** Settles when someone asks to skip the call, and rejects when `signal` aborts. */
  async whenSkipped(callId: string, signal: AbortSignal): Promise<void> {
    await this.#inbox.waitFor('skip', (item) => item.callId === callId, signal);
  }

  /**
   * The messages and notices that have arrived for this run: all up to the one that started it,
   * and after that, all until a message for another agent, which waits for a run of its own.
   */
  async pendingNews(): Promise<ItemOf<'message' | 'notice'>[]> {
    const items = await this.#inbox.pending('message', 'notice');
    const { agent, messageId } = this.#journal.state.openRun?.started ?? {};
    const own = items.findIndex(({ id }) => id === messageId);
    const end = items.findIndex((it, n) => n > own && it.kind === 'message' && it.agent !== agent);
    return end < 0 ? items : items.slice(0, end);
  }

  get #isOpen(): boolean {
    return this.#journal.state.openRun?.runId === this.runId;
  }

  async #ask(
    approvalId: string,
    request: ApprovalRequest,
  ): Promise<{ answer: ApprovalAnswer; id?: string }> {
    const { approver } = this.#settings;
    if (approver === undefined) return { answer: { decision: 'unattended' } };
    if (approver !== 'inbox') {
      return { answer: await abortable(Promise.resolve(approver(request)), this.signal) };
    }
    return this.#inbox.waitFor('approval', (it) => it.approvalId === approvalId, this.signal);
  }
}

/** State that a processor keeps for each run, so that one instance can serve many at once. */
export function perRun<T>(create: () => T): (run: Run) => T {
  const states = new WeakMap<Run, T>();
  return (run) => {
    const state = states.get(run) ?? create();
    states.set(run, state);
    return state;
  };
}
