import type { TenonEvent, Todo } from '../../../core/events.js';
import { ROOT_PATH } from '../../../core/paths.js';
import { visibleText } from '../../../workspace/commands/visible-text.js';
import { describeCheck } from '../../output/checks.js';
import { describePreparing, TODO_MARKS } from '../../output/describe.js';
import { paint, type Style } from '../draw/style.js';
import { fit, fitBefore, oneLine } from '../draw/text.js';
import type { Size } from '../screen/painter.js';
import { type Call, callTitle, lastRows } from './step-rows.js';

const SPINNER = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏';
export const SPIN_MS = 120;

const MOST = { output: 32_000, calls: 5, todos: 6 };

const TODO_STYLES: Record<Todo['status'], Style> = {
  pending: paint.plain,
  in_progress: paint.bold,
  completed: (text) => paint.dim(paint.struck(text)),
};

export type RunningCall = Call & { callId: string; output: string };

/** What a run is doing right now. */
export class Activity {
  todos: readonly Todo[] = [];
  readonly #calls = new Map<string, RunningCall>();
  #doing = 'Working';
  #thought = '';
  #showsTodos = false;

  get calls(): RunningCall[] {
    return [...this.#calls.values()];
  }

  /** The id of the check that is running. */
  get check(): string | undefined {
    return this.calls.find(({ name }) => name === 'check')?.callId;
  }

  callOf({ path, callId }: { path: string; callId: string }): RunningCall | undefined {
    return this.#calls.get(`${path} ${callId}`);
  }

  apply(event: TenonEvent, speaker: string): void {
    const key = 'callId' in event ? `${event.path} ${event.callId}` : '';
    switch (event.type) {
      case 'tool.started':
        this.#calls.set(key, { ...event, speaker, output: '' });
        break;
      case 'check.started': {
        const call = { name: 'check', input: { command: describeCheck(event) } };
        this.#calls.set(key, { ...call, callId: event.callId, speaker, output: '' });
        break;
      }
      case 'output.delta': {
        const call = this.#calls.get(key);
        if (call) call.output = (call.output + event.text).slice(-MOST.output);
        break;
      }
      case 'tool.finished':
      case 'check.finished':
        this.#calls.delete(key);
        break;
      case 'todos.updated':
        if (speaker) break;
        this.todos = event.todos;
        this.#showsTodos = true;
        break;
      case 'step.finished':
        for (const it of this.#calls.keys()) {
          if (it.startsWith(`${event.path} `)) this.#calls.delete(it);
        }
        break;
      case 'run.started':
      case 'run.finished':
        this.#calls.clear();
        this.#showsTodos = this.todos.some(({ status }) => status !== 'completed');
    }
    if (event.path === ROOT_PATH || event.type === 'model.preparing') this.#follow(event);
  }

  /** `note` follows the time on the last row. `doing` replaces what that row says of the run. */
  draw({ columns, rows }: Size, since: number, note: string, doing = this.#doing): string[] {
    const elapsed = Date.now() - since;
    const spinner = paint.accent(SPINNER[Math.floor(elapsed / SPIN_MS) % SPINNER.length] ?? '');
    const calls = this.calls.slice(-MOST.calls);
    const outputRows = Math.floor(Math.min(8, rows / 5) / calls.length) || 1;
    const thought = this.#thought.split('\n').map((line) => line.slice(-(columns - 4)));
    return [
      ...calls.flatMap((call) => [
        fit(`${spinner} ${callTitle(call)}`, columns),
        ...lastRows(visibleText(call.output.slice(-4_000)).split('\n'), outputRows, columns),
      ]),
      ...(this.#showsTodos ? ['', ...todoRows(currentTodos(this.todos, rows), columns)] : []),
      '',
      fitBefore(
        `${spinner} ${oneLine(doing)}`,
        paint.dim(`  ${duration(elapsed)} · ${note}`),
        columns,
      ),
      ...lastRows(thought, 1, columns),
    ];
  }

  #follow(event: TenonEvent): void {
    const isThinking = event.type === 'reasoning.delta';
    this.#thought = isThinking ? (this.#thought + event.text).slice(-1_000) : '';
    if (isThinking) this.#doing = 'Thinking';
    else if (event.type === 'model.preparing') this.#doing = describePreparing(event, true);
    else if (event.type === 'compaction.started') this.#doing = 'Compacting the conversation';
    else if (event.type === 'model.retrying') this.#doing = 'Retrying';
    else this.#doing = this.check ? 'Checking' : 'Working';
  }
}

export function todoRows(todos: readonly Todo[], width: number): string[] {
  return todos.map(({ text, status }) =>
    fit(`  ${TODO_MARKS[status]} ${TODO_STYLES[status](oneLine(text))}`, width),
  );
}

/** Those around the first that is not done. */
function currentTodos(todos: readonly Todo[], height: number): readonly Todo[] {
  const count = Math.max(2, Math.min(MOST.todos, Math.floor(height / 5)));
  const current = todos.findIndex(({ status }) => status !== 'completed');
  const start = Math.max(0, Math.min(current - 1, todos.length - count));
  return todos.slice(start, start + count);
}

function duration(ms: number): string {
  const seconds = Math.floor(ms / 1_000);
  return seconds < 60 ? `${seconds}s` : `${Math.floor(seconds / 60)}m ${seconds % 60}s`;
}
