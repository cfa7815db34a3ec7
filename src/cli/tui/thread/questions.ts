import type { ApprovalAnswer, ApprovalRequest } from '../../../core/approval.js';
import type { TenonEvent } from '../../../core/events.js';

export interface Answering {
  /** Gives nothing when the user stops the run instead, or when `withdrawn` aborts. */
  ask(request: ApprovalRequest, withdrawn: AbortSignal): Promise<ApprovalAnswer | undefined>;
  approve(approvalId: string, answer: ApprovalAnswer): Promise<void>;
  stop(): void;
}

/** Puts a run's questions to the user, and withdraws those that no longer wait for an answer. */
export class Questions {
  readonly #answering: Answering;
  readonly #open = new Map<string, { path: string; withdrawal: AbortController }>();

  constructor(answering: Answering) {
    this.#answering = answering;
  }

  get isWaiting(): boolean {
    return this.#open.size > 0;
  }

  apply(event: TenonEvent, speaker: string): void {
    // A run that resumes asks again.
    if (event.type === 'approval.requested' && !this.#open.has(event.approvalId)) {
      const request = { ...event.request, action: speaker + event.request.action };
      void this.#put(event.approvalId, event.path, request);
    }
    if (event.type === 'approval.answered') this.#withdraw((id) => id === event.approvalId);
    if (event.type === 'step.finished') this.#withdraw((_id, path) => path === event.path);
    if (event.type === 'run.finished') this.withdrawAll();
  }

  withdrawAll(): void {
    this.#withdraw(() => true);
  }

  async #put(approvalId: string, path: string, request: ApprovalRequest): Promise<void> {
    const { ask, approve, stop } = this.#answering;
    const withdrawal = new AbortController();
    this.#open.set(approvalId, { path, withdrawal });
    try {
      const answer = await ask(request, withdrawal.signal);
      if (answer) return await approve(approvalId, answer);
    } catch {
      // A run whose answer cannot reach it would wait for ever.
    }
    if (withdrawal.signal.aborted) return;
    this.withdrawAll();
    stop();
  }

  #withdraw(isOver: (approvalId: string, path: string) => boolean): void {
    for (const [id, { path, withdrawal }] of this.#open) {
      if (!isOver(id, path)) continue;
      withdrawal.abort();
      this.#open.delete(id);
    }
  }
}
