import type { ApprovalRequest } from '../../core/approval.js';
import { preview } from '../../core/clip.js';
import type { Todo } from '../../core/events.js';
import type { JsonObject } from '../../core/json.js';
import { textOf } from '../../core/messages.js';
import type { ToolResult } from '../../core/tool-result.js';
import type { Usage } from '../../core/usage.js';

/** The argument that says most about a call, in order of preference. */
const TELLING = ['command', 'pattern', 'glob', 'path', 'goal', 'task', 'language', 'a', 'name'];

const MARKS: Record<Todo['status'], string> = { pending: '○', in_progress: '◐', completed: '●' };

export function describeCall(name: string, input: JsonObject): string {
  const subject = TELLING.map((key) => input[key]).find((value) => typeof value === 'string');
  return preview(`${name} ${subject ?? ''}`, 120);
}

export function describeResult({ display, isError, content }: ToolResult): string {
  return preview(display?.summary ?? (isError ? textOf(content) : ''), 120);
}

export function describeDenial({ action, subject, allowedBy, question }: ApprovalRequest): string {
  if (question) return `Nobody is here to answer: ${preview(subject, 200)}`;
  const fix = allowedBy ? ` To allow it: ${allowedBy}` : '';
  return `Denied, as nobody is here to ask. ${action}: ${preview(subject, 200)}.${fix}`;
}

export function describeTime(time: string): string {
  // Swedish dates are in the order of ISO 8601.
  return new Date(time).toLocaleString('sv-SE', { dateStyle: 'short', timeStyle: 'short' });
}

export function describeTodos(todos: readonly Todo[]): string {
  return todos.map(({ text, status }) => `  ${MARKS[status]} ${preview(text, 120)}`).join('\n');
}

export function describeUsage(usage: Usage): string {
  const { inputTokens, outputTokens, cacheReadTokens, cost } = usage;
  // Some servers cache without saying so, so "0% cached" could be untrue.
  const share = Math.round((100 * cacheReadTokens) / inputTokens);
  const cached = cacheReadTokens > 0 ? ` (${share}% cached)` : '';
  const price = cost === null ? 'cost unknown' : `$${cost.toFixed(cost > 0 && cost < 1 ? 4 : 2)}`;
  return `${count(inputTokens)} tokens in${cached}, ${count(outputTokens)} out, ${price}`;
}

function count(tokens: number): string {
  if (tokens < 1_000) return String(tokens);
  return tokens < 1e6 ? `${(tokens / 1e3).toFixed(1)}k` : `${(tokens / 1e6).toFixed(2)}M`;
}
