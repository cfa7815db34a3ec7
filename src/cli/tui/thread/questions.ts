import type { ApprovalAnswer, ApprovalRequest } from '../../../core/approval.js';
import type { ApprovalItem, ViewUpdate } from '../../../core/view/items.js';
import { label } from '../../output/describe.js';

export interface Answering {
  /** Gives nothing when the user stops the run instead, or when `withdrawn` aborts. */
  ask(request: ApprovalRequest, withdrawn: AbortSignal): Promise<ApprovalAnswer | undefined>;
  approve(approvalId: string, answer: ApprovalAnswer): Promise<void>;
  stop(): void;
}

/** Puts a run's questions to the user, and withdraws those that no longer wait for an answer. */
export class Questions {
  readonly #answering: Answering;
  /** By the id of each question. Aborting one takes its question off the screen. */
  readonly #open = new Map<string, AbortController>();

  constructor(answering: Answering) {
    this.#answering = answering;
  }

  get isWaiting(): boolean {
    return this.#open.size > 0;
  }

  /** Returns true if the update is about a question that is put to the user here. */
  apply(update: ViewUpdate): boolean {
    if (update.type === 'activity' || update.item.type !== 'approval') return false;
    const { item } = update;
    if (update.type === 'added') {
      void this.#put(item);
      return true;
    }
    this.#open.get(item.id)?.abort();
    return this.#open.delete(item.id);
  }

  withdrawAll(): void {
    for (const withdrawal of this.#open.values()) withdrawal.abort();
    this.#open.clear();
  }

  async #put({ id, request, speaker }: ApprovalItem): Promise<void> {
    const { ask, approve, stop } = this.#answering;
    const withdrawal = new AbortController();
    this.#open.set(id, withdrawal);
    try {
      const action = label(speaker) + request.action;
      const answer = await ask({ ...request, action }, withdrawal.signal);
      if (answer) return await approve(id, answer);
    } catch {
      // The run is stopped below, since without an answer it would wait for ever.
    }
    if (withdrawal.signal.aborted) return;
    this.withdrawAll();
    stop();
  }
}
