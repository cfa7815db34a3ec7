import type { ToolCall, ToolMessage } from '../messages.js';
import { type ToolResult, unfinishedResult } from '../tool-result.js';

/** `waiting` is a call that has asked for approval and has done nothing yet. */
export type CallState = 'new' | 'waiting' | 'running' | ToolResult;

export const INTERRUPTED: ToolResult = unfinishedResult(
  'interrupted',
  'This call was interrupted, and its outcome is unknown: it may have taken effect in whole, ' +
    'in part or not at all. Check the current state before you repeat it.',
);

export const NOT_RUN: ToolResult = unfinishedResult(
  'not-run',
  'This call did not run: the run ended first.',
);

/** The calls of one reply. However the log ends, each gets exactly one result, in call order. */
export class Round {
  readonly #calls: readonly ToolCall[];
  readonly #states: Map<string, CallState>;

  constructor(calls: readonly ToolCall[]) {
    this.#calls = calls;
    this.#states = new Map(calls.map(({ id }) => [id, 'new']));
  }

  stateOf(callId: string): CallState | undefined {
    return this.#states.get(callId);
  }

  /** Ignores a call that is not of this round, or that already has its result. */
  advance(callId: string, state: CallState): void {
    if (typeof this.#states.get(callId) === 'string') this.#states.set(callId, state);
  }

  /** Marks every open call as interrupted or not run, except the running calls in `spared`. */
  settleAllBut(spared: ReadonlySet<string>): void {
    for (const [id, state] of this.#states) {
      if (state !== 'running') this.advance(id, NOT_RUN);
      else if (!spared.has(id)) this.advance(id, INTERRUPTED);
    }
  }

  get isComplete(): boolean {
    return [...this.#states.values()].every((state) => typeof state !== 'string');
  }

  results(): ToolMessage[] {
    return this.#calls.map(({ id, name }) => {
      const state = this.#states.get(id);
      const missing = state === 'running' ? INTERRUPTED : NOT_RUN;
      const { content, isError = false } = typeof state === 'object' ? state : missing;
      return { role: 'tool', callId: id, name, content, isError };
    });
  }
}
