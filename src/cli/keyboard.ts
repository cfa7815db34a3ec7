import { openSync } from 'node:fs';
import { ReadStream } from 'node:tty';
import { onAbort } from '../core/abort.js';
import type { ApprovalRequest } from '../core/approval.js';
import type { TenonEvent } from '../core/events.js';
import type { Threads } from '../core/threads.js';
import { stderr } from './output/terminal.js';

/** A check that ends sooner than this is not worth a word, or taking over the keyboard. */
const SKIP_AFTER_MS = 1_500;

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

  const ask = async (approvalId: string, request: ApprovalRequest): Promise<void> => {
    const { askOnTerminal } = await import('./approval-prompt.js');
    await threads.approve(threadId, approvalId, await askOnTerminal(request, ended));
  };
  return (event) => {
    if (!/^(check|approval)\./.test(event.type)) return;
    stopListening();
    if (event.type === 'check.started') check = event.callId;
    if (event.type === 'check.finished') check = undefined;
    if (event.type === 'approval.requested') {
      questions = questions
        .then(() => ask(event.approvalId, event.request))
        .catch(() => (ended.aborted ? undefined : stop()));
    } else if (check) {
      const callId = check;
      stopListening = listenForSkip(() => threads.skip(threadId, callId).catch(stop), stop);
    }
  };
}

function listenForSkip(skip: () => void, stop: () => void): () => void {
  let input: ReadStream | undefined;
  const timer = setTimeout(() => {
    try {
      input = new ReadStream(openSync('/dev/tty', 'r')).setRawMode(true);
    } catch {
      return;
    }
    stderr.line('  Press s to skip the checks.', 'dim');
    input.on('error', stop).on('data', (keys: Buffer) => {
      if (keys.includes('\x03')) stop();
      else if (/^s$/i.test(String(keys))) skip();
    });
  }, SKIP_AFTER_MS);
  return () => {
    clearTimeout(timer);
    input?.setRawMode(false).destroy();
    input = undefined;
  };
}
