// The default output when there is no terminal: progress as plain lines on stderr, and the answer
// on stdout.
import { BUILT_IN_NAMES } from '../../core/definitions.js';
import type { StoredEvent } from '../../core/events.js';
import { describeActivity } from '../../core/view/describe.js';
import {
  type CallItem,
  finalItemOf,
  type Item,
  type ViewUpdate,
  type WordsItem,
} from '../../core/view/items.js';
import { isSaid } from '../../core/wording.js';
import { describeSpending } from './describe.js';
import { approvalLine, endLines, linesOf, startLines } from './item-lines.js';
import { delayPrinter, printAnswer, type Reporter, viewReporter } from './reporters.js';
import { type Line, stderr } from './terminal.js';

const SILENCE_MS = 10_000;

/** `earlier` is the log of a run that is being resumed. */
export function progressReporter(earlier: readonly StoredEvent[] = []): Reporter {
  const [progress, printDelays, watchSilence] = [
    new ProgressPrinter(),
    delayPrinter(),
    silenceWatcher(),
  ];
  const draw = viewReporter((update) => {
    printDelays(update);
    progress.draw(update);
  }, earlier);
  return (event) => {
    watchSilence(event);
    draw(event);
  };
}

class ProgressPrinter {
  /**
   * Text that no call has followed yet. It is held back because it may be the final answer, which
   * goes to stdout.
   */
  readonly #held: WordsItem[] = [];
  /** The item that the last line was about. */
  #lastId = '';
  readonly #denials = new Set<string>();

  draw(update: ViewUpdate): void {
    if (update.type === 'activity') {
      const { activity } = update;
      const isSlow = activity.kind === 'thinking' || activity.kind === 'compacting';
      if (isSlow) stderr.line(describeActivity(activity), 'dim');
    }
    if (update.type === 'added' && update.item.type === 'call') {
      // A check may follow the final answer, and so may a provider's search, which has no `callId`.
      const { kind, callId } = update.item;
      if (kind === 'agent' || (kind !== 'check' && callId)) this.#printHeld();
      if (hasStartLine(update.item)) this.#print(update.item, startLines(update.item));
    }
    const item = finalItemOf(update);
    if (item) this.#printFinal(item);
  }

  #printFinal(item: Item): void {
    switch (item.type) {
      // Not echoed, because the user has just typed the task.
      case 'run':
      case 'message':
        break;
      case 'text':
        if (!item.speaker) this.#held.push(item);
        break;
      case 'call':
        // An outcome stands alone only right below its call. Otherwise the call is named again.
        this.#print(
          item,
          item.kind === 'agent' || item.id === this.#lastId ? endLines(item) : linesOf(item),
        );
        break;
      case 'approval': {
        const [text] = approvalLine(item);
        if (!this.#denials.has(text)) this.#print(item, linesOf(item));
        if (item.answer?.decision === 'unattended') this.#denials.add(text);
        break;
      }
      case 'todos':
        this.#printHeld();
        this.#print(item, linesOf(item));
        break;
      case 'ending': {
        const { error, text, usage, threadId } = item.finished;
        this.#printHeld(error ? '' : text);
        printAnswer(item, { showsPass: true });
        stderr.line(describeSpending(usage, threadId), 'dim');
        break;
      }
      default:
        this.#print(item, linesOf(item));
    }
  }

  /** Prints the held text, except text that is part of `answer`, which goes to stdout. */
  #printHeld(answer = ''): void {
    const others = this.#held.splice(0).filter(({ text }) => !isSaid(text, answer));
    for (const item of others) this.#print(item, linesOf(item));
  }

  #print({ id }: Item, lines: readonly Line[]): void {
    for (const line of lines) stderr.line(...line);
    if (lines.length > 0) this.#lastId = id;
  }
}

/**
 * Whether a call gets a line when it starts, because it may take minutes. Other calls are printed
 * only when they end.
 */
function hasStartLine({ kind, toolKind }: CallItem): boolean {
  return kind === 'agent' || toolKind === 'execute';
}

/**
 * Prints "Waiting for the model…" after a long silence. A local model can take minutes to process
 * its first prompt.
 */
function silenceWatcher(): Reporter {
  const BUSY = ['reply.finished', 'tool.started', 'approval.requested', 'status.reported'];
  let timer: NodeJS.Timeout | undefined;
  return (event) => {
    // A code agent may never call a model, so only a built-in agent's start begins the wait.
    const isBuiltIn = event.type === 'run.started' && BUILT_IN_NAMES.includes(event.agent);
    const startsWaiting = isBuiltIn || event.type === 'context.started';
    const isOver = event.type === 'run.finished' || event.seq === undefined;
    if (startsWaiting || isOver || BUSY.includes(event.type)) clearTimeout(timer);
    if (!startsWaiting) return;
    timer = setTimeout(() => stderr.line('Waiting for the model…', 'dim'), SILENCE_MS);
  };
}
