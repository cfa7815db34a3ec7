import { type ContentPart, textContent, textOf } from './messages.js';
import type { CallOutcome, ResultDisplay } from './tool-display.js';

/**
 * State that tools keep for the life of a thread, such as the version of each file that was read.
 */
export type ToolState = Record<string, string>;

/** The outcome of a call. The model sees `content` and `isError`, and nothing else. */
export type ToolResult = {
  content: ContentPart[];
  isError?: boolean;
  /** The call only let time pass while other work went on, so repeating it is not a loop. */
  isWait?: boolean;
  /** What people see of it. */
  display?: ResultDisplay;
  /** Entries to add to the agent's `ToolState`. They are stored with the result. */
  memo?: ToolState;
};

export function textResult(text: string): ToolResult {
  return { content: textContent(text) };
}

export function errorResult(text: string): ToolResult {
  return { content: textContent(text), isError: true };
}

/** The result of a call that did not run to its end. `text` tells the model why. */
export function unfinishedResult(outcome: CallOutcome, text: string): ToolResult {
  return { ...errorResult(text), display: { outcome } };
}

/** Separates a program's output from the note after it, which only the model needs. */
export function splitOffNote({ content, display }: ToolResult): { output: string; note?: string } {
  if (!display?.noteLines) return { output: textOf(content) };
  // Processors add their own notes as further parts.
  const [first = '', ...added] = content.map((part) => textOf([part]));
  const lines = first.split('\n');
  const note = [...lines.splice(-display.noteLines), ...added].join('\n');
  return { output: lines.join('\n'), note };
}
