import type { StoredEvent } from '../../core/events.js';
import { finalItemOf, type ViewUpdate } from '../../core/view/items.js';
import { ThreadView } from '../../core/view/thread-view.js';
import { approvalLine, endLines, linesOf, startLines } from './item-lines.js';
import type { Line } from './terminal.js';

const UNFINISHED = 'This run has not finished: it is under way, or was interrupted.';

/**
 * Formats a stored thread for `tenon threads show`: its messages, one line per call, and how each
 * run ended.
 */
export function threadLines(events: readonly StoredEvent[]): Line[] {
  const view = new ThreadView();
  const lines = events.flatMap((event) => view.apply(event)).flatMap(linesAfter);
  if (events.length === 0 || events.at(-1)?.type === 'run.finished') return lines;
  const running = view.runningCalls.filter(({ kind }) => kind !== 'agent').flatMap(startLines);
  return [...lines, ...running, ...view.questions.map(approvalLine), [UNFINISHED, 'yellow']];
}

/** A sub-agent's line is printed when it starts, as a heading for the lines of its own work. */
function linesAfter(update: ViewUpdate): Line[] {
  if (update.type === 'added' && update.item.type === 'call' && update.item.kind === 'agent') {
    return startLines(update.item);
  }
  const item = finalItemOf(update);
  if (!item) return [];
  return item.type === 'call' && item.kind === 'agent' ? endLines(item) : linesOf(item);
}
