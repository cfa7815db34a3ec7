// The words for parts of the view that the terminal and the web app both use.
import type { ApprovalAnswer } from '../approval.js';
import type { Activity } from './items.js';

export function describeAnswer(answer: ApprovalAnswer | undefined): string {
  switch (answer?.decision) {
    case 'allow':
    case 'always':
      return 'Allowed';
    case 'deny':
      return answer.reason ? `Denied with “${answer.reason}”` : 'Denied';
    case 'unattended':
      return 'Denied';
    case 'answer':
      return `Answered “${answer.text}”`;
    case undefined:
      return 'Waiting for an answer';
  }
}

export function describeActivity(activity: Activity): string {
  switch (activity.kind) {
    case 'working':
      return 'Working…';
    case 'thinking':
      return 'Thinking…';
    case 'checking':
      return 'Checking…';
    case 'compacting':
      return 'Compacting the conversation…';
    case 'retrying': {
      const { reason, delayMs, waitLeftMs } = activity;
      const limit = waitLeftMs ? `, and for up to ${describeWait(waitLeftMs)}` : '';
      return delayMs > 0 ? `${reason} Retrying in ${describeWait(delayMs)}${limit}.` : reason;
    }
    case 'preparing': {
      const { text, bytes } = activity;
      return bytes ? `${text} ${Math.floor(100 * shareDone(bytes))}%` : text;
    }
    case 'paused':
      return `Paused. ${activity.reason}`;
  }
}

export function describeWait(ms: number): string {
  const seconds = Math.ceil(ms / 1000);
  return seconds < 120 ? `${seconds} s` : `${Math.round(seconds / 60)} min`;
}

/** From 0 to 1. */
export function shareDone({ done, total }: { done: number; total: number }): number {
  return Math.min(1, done / total || 0);
}
