import { openSync } from 'node:fs';
import { ReadStream } from 'node:tty';
import { onAbort } from '../core/abort.js';
import type { ApprovalRequest } from '../core/approval.js';
import type { TenonEvent } from '../core/events.js';
import type { Threads } from '../core/threads.js';
import { isInForeground } from './foreground.js';
import { speakers } from './output/speakers.js';
import { stderr } from './output/terminal.js';

/** A check that ends sooner than this is not worth a word, or taking over the keyboard. */
const SKIP_AFTER_MS = 1_500;

/** An `s` with other keys this close to it is part of a word, such as the next shell command. */
const TYPING_MS = 500;

/** Lets the person at the terminal answer a run's approvals and skip its checks, until `ended`. */
export function attend(
  threads: Threads,
  threadId: string,
  stop: () => void,
  ended: AbortSignal,
): (event: TenonEvent) => void {
  let questions = Promise.resolve();
  let check: string | undefined;
  let stopListening = (): void => undefined;
  onAbort(ended, () => stopListening());

  const labelOf = speakers();
  /** For each agent's path. A child that has ended waits for no answer. */
  const withdrawals = new Map<string, AbortController>();
  let isStopped = false;

  const ask = async (approvalId: string, request: ApprovalRequest, withdrawn: AbortSignal) => {
    const { askOnTerminal } = await import('./approval-prompt.js');
    const signal = AbortSignal.any([ended, withdrawn]);
    try {
      if (!isStopped)
        await threads.approve(threadId, approvalId, await askOnTerminal(request, signal));
    } catch {
      if (signal.aborted) return;
      isStopped = true;
      stop();
    }
  };
  return (event) => {
    const label = labelOf(event);
    if (event.type === 'step.finished') {
      withdrawals.get(event.path)?.abort();
      withdrawals.delete(event.path);
    }
    if (!/^(check|approval)\./.test(event.type)) return;
    stopListening();
    if (event.type === 'check.started') check = event.callId;
    if (event.type === 'check.finished') check = undefined;
    if (event.type === 'approval.requested') {
      const withdrawal = withdrawals.get(event.path) ?? new AbortController();
      withdrawals.set(event.path, withdrawal);
      const request = { ...event.request, action: label + event.request.action };
      questions = questions.then(() => ask(event.approvalId, request, withdrawal.signal));
    } else if (check) {
      const callId = check;
      stopListening = listenForSkip(() => threads.skip(threadId, callId).catch(stop), stop);
    }
  };
}

function listenForSkip(skip: () => void, stop: () => void): () => void {
  let input: ReadStream | undefined;
  let typed = '';
  let pause: NodeJS.Timeout | undefined;
  const onKeys = (keys: Buffer): void => {
    if (keys.includes('\x03')) stop();
    typed += keys;
    clearTimeout(pause);
    pause = setTimeout(() => {
      if (/^s+\r?$/i.test(typed)) skip();
      typed = '';
    }, TYPING_MS);
  };
  const timer = setTimeout(() => {
    if (!isInForeground()) return;
    try {
      input = new ReadStream(openSync('/dev/tty', 'r')).setRawMode(true);
    } catch {
      return;
    }
    stderr.line('  Press s to skip the checks.', 'dim');
    input.on('error', stop).on('data', onKeys);
  }, SKIP_AFTER_MS);
  return () => {
    clearTimeout(timer);
    clearTimeout(pause);
    input?.setRawMode(false).destroy();
    input = undefined;
  };
}
