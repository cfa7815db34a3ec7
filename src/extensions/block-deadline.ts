import { LONGEST_TIMER_MS } from '../core/abort.js';
import { TenonError } from '../core/errors.js';
import type { Run } from '../core/run.js';

/**
 * Returns a signal that aborts when an action block times out. Time spent waiting for the user's
 * answer does not count.
 */
export function blockDeadline(name: string, timeoutMs: number, run: Run): AbortSignal {
  const controller = new AbortController();
  const late = `${name} did not finish within ${timeoutMs / 1000} s.`;
  const expire = () => controller.abort(new TenonError('limit', late));
  /** The path of each unanswered question, by approval id. Concurrent calls share a path. */
  const questions = new Map<string, string>();
  let leftMs = Math.min(timeoutMs, LONGEST_TIMER_MS);
  let since = performance.now();
  let clock = setTimeout(expire, leftMs);
  run.observe((event) => {
    const wasRunning = questions.size === 0;
    if (event.type === 'approval.requested') questions.set(event.approvalId, event.path);
    if (event.type === 'approval.answered') questions.delete(event.approvalId);
    if (event.type === 'step.finished') {
      for (const [id, path] of questions) if (path === event.path) questions.delete(id);
    }
    if (wasRunning === (questions.size === 0)) return;
    clearTimeout(clock);
    if (wasRunning) leftMs -= performance.now() - since;
    else clock = setTimeout(expire, Math.max(leftMs, 0));
    since = performance.now();
    if (leftMs <= 0) expire();
  });
  run.ended.addEventListener('abort', () => clearTimeout(clock));
  return controller.signal;
}
