import type { ChecksReport } from '../checks.js';
import { ROOT_PATH, type RunStarted, type StoredEvent } from '../events.js';
import { textOf } from '../messages.js';
import { addUsage, NO_USAGE, type Usage } from '../usage.js';
import { Conversation } from './conversation.js';

/** A run that has started and not finished. */
export interface OpenRun {
  runId: string;
  started: RunStarted;
  /** Summed over every path. */
  usage: Usage;
  /** Some request had no known price, so the cost is too low. */
  isUnpriced: boolean;
  /** The last thing its root said. */
  text: string;
  /** The outcome of its checks, unless a call has come since. */
  checks?: ChecksReport;
}

/** The fold of a whole log. */
export class ThreadState {
  lastSeq = 0;
  openRun: OpenRun | undefined;
  /** The latest run, unless it completed. */
  unfinished: RunStarted | undefined;
  /** The runs since the last that completed, the open one included. */
  unfinishedRunIds: string[] = [];
  readonly #conversations = new Map<string, Conversation>();

  conversation(path: string): Conversation {
    const conversation = this.#conversations.get(path) ?? new Conversation();
    this.#conversations.set(path, conversation);
    return conversation;
  }

  apply(event: StoredEvent): void {
    this.lastSeq = event.seq;
    this.conversation(event.path).apply(event);
    if (event.type === 'run.started') {
      const { runId } = event;
      this.openRun = { runId, started: event, usage: NO_USAGE, isUnpriced: false, text: '' };
      this.unfinished = event;
      this.unfinishedRunIds.push(runId);
    }
    if (event.type === 'run.finished') this.openRun = undefined;
    if (event.type === 'run.finished' && event.status === 'completed') {
      this.unfinished = undefined;
      this.unfinishedRunIds = [];
    }
    if (!this.openRun) return;
    if (event.type === 'checks.concluded') this.openRun.checks = event.checks;
    if (event.type === 'tool.started') this.openRun.checks = undefined;
    if ('usage' in event) {
      this.openRun.usage = addUsage(this.openRun.usage, event.usage);
      this.openRun.isUnpriced ||= event.usage.cost === null && event.usage.inputTokens > 0;
    }
    if (event.type === 'reply.finished' && event.path === ROOT_PATH) {
      this.openRun.text = textOf(event.content).trim() || this.openRun.text;
    }
  }
}
