// Prompts for commands without a full-screen interface. Each takes over the terminal only while it
// asks.
import type { ApprovalAnswer, ApprovalRequest } from '../../core/approval.js';
import { Mutex } from '../../core/mutex.js';
import type { Threads } from '../../core/threads.js';
import { type Reporter, viewReporter } from '../output/reporters.js';
import { Screen } from './screen/screen.js';
import { promptFor, yesNoPrompt } from './thread/answer-prompts.js';
import { ask } from './thread/ask.js';
import { Questions } from './thread/questions.js';

/** Asks a yes-or-no question. Returns undefined if the user presses Esc or Ctrl-C. */
export async function confirm(
  request: ApprovalRequest,
  prompt: string,
): Promise<boolean | undefined> {
  const answerPrompt = yesNoPrompt(prompt, request.reason);
  return (await Screen.use((screen) => ask(screen, request, answerPrompt)))?.isYes;
}

/**
 * Returns a reporter that asks the user a run's questions, for runs that print progress as plain
 * lines.
 */
export function answerQuestions(threads: Threads, threadId: string, stop: () => void): Reporter {
  const mutex = new Mutex();
  const askAlone = async (
    request: ApprovalRequest,
    signal: AbortSignal,
  ): Promise<ApprovalAnswer | undefined> =>
    signal.aborted
      ? undefined
      : Screen.use((screen) => ask(screen, request, promptFor(request), { signal }));
  const questions = new Questions({
    ask: (request, signal) => mutex.runExclusive(() => askAlone(request, signal)),
    approve: (id, answer) => threads.approve(threadId, id, answer),
    stop,
  });
  return viewReporter((update) => questions.apply(update));
}
