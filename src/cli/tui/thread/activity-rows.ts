// The rows below the conversation that show what a run is doing right now.
import type { Todo } from '../../../core/events.js';
import { describeActivity, describeWait, shareDone } from '../../../core/view/describe.js';
import type { Activity, CallItem } from '../../../core/view/items.js';
import { visibleText } from '../../../workspace/commands/visible-text.js';
import { TODO_MARKS } from '../../output/describe.js';
import { paint, type Style } from '../draw/style.js';
import { oneLine, progressBar, truncate, truncateWithSuffix } from '../draw/text.js';
import type { Size } from '../screen/renderer.js';
import { callTitle, lastRows } from './call-rows.js';

const SPINNER = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏';
export const SPIN_MS = 120;

const LIMITS = { calls: 5, todos: 6 };
const BAR_WIDTH = 16;

const TODO_STYLES: Record<Todo['status'], Style> = {
  pending: paint.plain,
  in_progress: paint.bold,
  completed: (text) => paint.dim(paint.struck(text)),
};

export interface RunInProgress {
  calls: readonly CallItem[];
  todos: readonly Todo[];
  /** The reasoning that the model is writing. */
  reasoning: string;
  /** The status text in the last row, before the elapsed time and the key hints. */
  statusText: string;
  since: number;
  keys: string;
}

export function activityRows(run: RunInProgress, { columns, rows }: Size): string[] {
  const elapsed = Date.now() - run.since;
  const spinner = paint.accent(SPINNER[Math.floor(elapsed / SPIN_MS) % SPINNER.length] ?? '');
  const calls = run.calls.slice(-LIMITS.calls);
  const outputRows = Math.floor(Math.min(8, rows / 5) / calls.length) || 1;
  const reasoning = run.reasoning.slice(-1_000).split('\n');
  const hints = paint.dim(`  ${duration(elapsed)} · ${run.keys}`);
  return [
    ...calls.flatMap((call) => [
      truncate(`${spinner} ${callTitle(call)}`, columns),
      ...lastRows(visibleText(call.output.slice(-4_000)).split('\n'), outputRows, columns),
    ]),
    ...(run.todos.length > 0 ? ['', ...todoRows(currentTodos(run.todos, rows), columns)] : []),
    '',
    truncateWithSuffix(`${spinner} ${oneLine(run.statusText)}`, hints, columns),
    ...lastRows(
      reasoning.map((line) => line.slice(-(columns - 4))),
      1,
      columns,
    ),
  ];
}

/**
 * Describes an activity for the spinner's row. The spinner replaces the ellipsis, and a retry's
 * reason is omitted because the scrollback shows it. A wait counts down from `since`.
 */
export function describeBesideSpinner(activity: Activity, since = Date.now()): string {
  if (activity.kind === 'retrying') {
    const left = since + activity.delayMs - Date.now();
    return left > 0 ? `Retrying in ${describeWait(left)}` : 'Retrying';
  }
  if (activity.kind !== 'preparing' || !activity.bytes) {
    return describeActivity(activity).replace(/…$/, '');
  }
  const share = shareDone(activity.bytes);
  const bar = progressBar(share, BAR_WIDTH);
  return `${bar} ${Math.floor(100 * share)}% ${activity.text}`;
}

export function todoRows(todos: readonly Todo[], width: number): string[] {
  return todos.map(({ text, status }) =>
    truncate(`  ${TODO_MARKS[status]} ${TODO_STYLES[status](oneLine(text))}`, width),
  );
}

/** Selects the todos around the first unfinished one, as many as fit. */
function currentTodos(todos: readonly Todo[], height: number): readonly Todo[] {
  const count = Math.max(2, Math.min(LIMITS.todos, Math.floor(height / 5)));
  const current = todos.findIndex(({ status }) => status !== 'completed');
  const start = Math.max(0, Math.min(current - 1, todos.length - count));
  return todos.slice(start, start + count);
}

function duration(ms: number): string {
  const seconds = Math.floor(ms / 1_000);
  return seconds < 60 ? `${seconds}s` : `${Math.floor(seconds / 60)}m ${seconds % 60}s`;
}
