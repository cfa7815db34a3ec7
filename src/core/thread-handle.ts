import type { ApprovalAnswer, PendingApproval } from './approval.js';
import { TenonError } from './errors.js';
import { ThreadState } from './folds/thread-state.js';
import { newId } from './ids.js';
import { fitImagesOrThrow } from './images.js';
import { answerItem, Inbox } from './inbox.js';
import { noSuchThread, type Store } from './store.js';
import { type AgentInput, toContent } from './user-input.js';

/** Controls a thread from outside its run, in this process or another. It writes only to the inbox. */
export interface ThreadHandle {
  approvals(): Promise<PendingApproval[]>;
  /** The first answer counts. A run whose process has ended finds it when it is resumed. */
  approve(approvalId: string, answer: ApprovalAnswer): Promise<void>;
  /** Gives a message to the run's agent, or to the first of its steps that looks for one. */
  send(message: AgentInput): Promise<void>;
  /** Stops the run that is under way. False when there is none. */
  stop(): Promise<boolean>;
}

export function threadHandle(store: Store, threadId: string): ThreadHandle {
  async function read(): Promise<ThreadState> {
    if (!(await store.getThread(threadId))) throw noSuchThread(threadId);
    return ThreadState.read(store, threadId);
  }

  return {
    async approvals() {
      // The inbox is read first, so an answer that the run takes meanwhile is found in the log.
      const answers = await new Inbox(store, threadId).pending('approval');
      const questions = [...((await read()).openRun?.questions.values() ?? [])];
      return questions.filter((it) => !answers.some(({ approvalId: id }) => id === it.approvalId));
    },
    async approve(approvalId, answer) {
      if (!(await read()).openRun?.questions.has(approvalId)) {
        throw new TenonError('usage', `Thread ${threadId} is not waiting on ${approvalId}.`);
      }
      await store.post(threadId, answerItem(approvalId, answer));
    },
    async send(message) {
      const content = await fitImagesOrThrow(toContent(message));
      const agent = (await read()).openRun?.started.agent;
      if (agent === undefined) throw new TenonError('usage', `Thread ${threadId} is not running.`);
      await store.post(threadId, { kind: 'message', id: newId(), content, agent });
    },
    async stop() {
      const runId = (await read()).openRun?.runId;
      if (runId) await store.post(threadId, { kind: 'stop', id: newId(), runId });
      return runId !== undefined;
    },
  };
}
