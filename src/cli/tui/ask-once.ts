// Prompts for commands without a full-screen interface. Each takes over the terminal only while it
// asks.
import type { ApprovalAnswer, ApprovalRequest } from '../../core/approval.js';
import type { Threads } from '../../core/threads.js';
import { Turns } from '../../core/turns.js';
import { drawingUpdates, type Reporter } from '../output/reporters.js';
import { Screen } from './screen/screen.js';
import { askingFor, askingYesOrNo } from './thread/answers.js';
import { ask } from './thread/ask.js';
import { Questions } from './thread/questions.js';

/** Asks a yes-or-no question. Returns undefined if the user presses Esc or Ctrl-C. */
export async function confirm(
  request: ApprovalRequest,
  prompt: string,
): Promise<boolean | undefined> {
  const asking = askingYesOrNo(prompt, request.reason);
  return (await Screen.use((screen) => ask(screen, request, asking)))?.isYes;
}

/**
 * Returns a reporter that asks the user a run's questions, for runs that print progress as plain
 * lines.
 */
export function answerQuestions(threads: Threads, threadId: string, stop: () => void): Reporter {
  const turns = new Turns();
  const askAlone = async (
    request: ApprovalRequest,
    signal: AbortSignal,
  ): Promise<ApprovalAnswer | undefined> =>
    signal.aborted
      ? undefined
      : Screen.use((screen) => ask(screen, request, askingFor(request), { signal }));
  const questions = new Questions({
    ask: (request, signal) => turns.take(() => askAlone(request, signal)),
    approve: (id, answer) => threads.approve(threadId, id, answer),
    stop,
  });
  return drawingUpdates((update) => questions.apply(update));
}
