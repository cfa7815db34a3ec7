// Decides what a thread does next. The command, `chatHandler` and the server all ask this function.
import type { InboxItem, RunStarted } from '../core/events.js';
import type { ThreadState } from '../core/folds/thread-state.js';
import type { ItemOf } from '../core/inbox.js';

/** The fields of a `run.started` event. */
export type RunStart = Omit<RunStarted, 'type'>;

/** What a user asks for: a run for a message in the inbox, a resume, or a compaction. */
export type RunRequest =
  | { kind: 'message'; messageId: string }
  | { kind: 'resume' }
  | { kind: 'compact'; instructions?: string };

/** What the decision needs from the log of a thread that no process is running. */
export interface RunState {
  /** A run that started and never finished, because it was paused or its process ended. */
  openRun?: { runId: string; isAside?: boolean };
  /** The latest run was stopped or failed. */
  isHalted: boolean;
  /** The latest task, unless it completed. Only a `resume` request reads this. */
  unfinished?: Pick<RunStart, 'agent' | 'settings'>;
}

export type NextAction =
  | { type: 'idle' }
  /** End the open run, because a stop for it is in the inbox. Then decide again. */
  | { type: 'end' }
  /** Continue the open run under its own id. */
  | { type: 'continue' }
  /** Start a new run. An open run is first recorded as interrupted. */
  | { type: 'start'; start: RunStart };

const IDLE = { type: 'idle' } as const;

/**
 * Without a request, a thread does only what a crash, a pause or the previous run delayed. It
 * never retries a failure, and after a stop its waiting messages stay in the inbox.
 */
export function nextAction(
  { openRun, isHalted, unfinished }: RunState,
  inbox: readonly InboxItem[],
  request?: RunRequest,
): NextAction {
  if (openRun && hasStopFor(inbox, openRun.runId)) return { type: 'end' };
  const messages = inbox.filter((item) => item.kind === 'message');
  switch (request?.kind) {
    case undefined:
      if (openRun) return { type: 'continue' };
      return isHalted ? IDLE : startFor(messages[0]);
    case 'message':
      return startFor(messages.find(({ id }) => id === request.messageId));
    case 'compact': {
      const instructions = request.instructions?.trim() || undefined;
      return { type: 'start', start: { agent: 'compact', isAside: true, instructions } };
    }
    case 'resume': {
      if (openRun && !openRun.isAside) return { type: 'continue' };
      if (messages[0] || !unfinished) return startFor(messages[0]);
      const { agent, settings } = unfinished;
      return { type: 'start', start: { agent, settings, isResume: true } };
    }
  }
}

export function runStateOf({ openRun, unfinished }: ThreadState): RunState {
  return {
    openRun: openRun && { runId: openRun.runId, isAside: openRun.started.isAside },
    isHalted: !openRun && unfinished !== undefined,
    unfinished,
  };
}

export function hasStopFor(inbox: readonly InboxItem[], runId: string): boolean {
  return inbox.some((item) => item.kind === 'stop' && item.runId === runId);
}

function startFor(message: ItemOf<'message'> | undefined): NextAction {
  if (!message) return IDLE;
  const { id, agent, settings } = message;
  return { type: 'start', start: { agent, messageId: id, settings } };
}
