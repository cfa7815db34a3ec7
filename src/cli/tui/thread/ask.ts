import type { ApprovalRequest } from '../../../core/approval.js';
import { markChanges } from '../draw/diff.js';
import { paint } from '../draw/style.js';
import { clean, fitBefore, oneLine, prose, quoted } from '../draw/text.js';
import { Field } from '../input/field.js';
import { stack } from '../screen/frames.js';
import type { Screen } from '../screen/screen.js';
import type { Asking } from './answers.js';

/** A question waits for a pause in typing, so that no key meant for something else answers it. */
const PAUSE_MS = { usual: 400, inDraft: 1_500 };

export interface AskOptions {
  /** The question is no longer open. */
  signal?: AbortSignal;
  hasDraft?(): boolean;
}

/**
 * Prints a request in full, and takes a typed answer. Gives nothing for Esc or Ctrl-C, or when the
 * question is withdrawn.
 */
export function ask<T extends object>(
  screen: Screen,
  request: ApprovalRequest,
  { prompt, note, read }: Asking<T>,
  { signal, hasDraft }: AskOptions = {},
): Promise<T | undefined> {
  const before = () => screen.whenQuiet(() => (hasDraft?.() ? PAUSE_MS.inDraft : PAUSE_MS.usual));
  const create: Parameters<typeof screen.open<T>>[0] = (close) => {
    const shown = requestRows(request, note, screen.width);
    screen.print(['', ...shown]);
    const printedAt = screen.printed;
    const field = new Field();
    let problem = '';
    return {
      draw(size) {
        const isInSight = shown.length + screen.printed - printedAt < size.rows - 4;
        const isLatest = screen.printed === printedAt;
        const where = isInSight ? '' : paint.yellow(`  (${shown.length} lines: scroll up)`);
        const title = `${oneLine(request.action)}: ${oneLine(request.subject)}`;
        return stack(
          isInSight && isLatest ? [] : ['', fitBefore(paint.yellow(title), where, size.columns)],
          prose(`${prompt}:`, size.columns, paint.bold),
          field.draw(paint.yellow('› '), size),
          prose(
            problem || 'Enter answers · Esc stops',
            size.columns,
            problem ? paint.yellow : paint.dim,
          ),
        );
      },
      onKey(key) {
        if (key.name === 'escape' || key.name === 'ctrl+c') return close();
        if (key.name !== 'enter') return field.onKey(key);
        const typed = field.text.trim();
        const answer = read(typed);
        field.text = '';
        if (typeof answer === 'string') problem = answer;
        else {
          screen.print([...prose(typed, screen.width, paint.plain, paint.yellow('› ')), '']);
          close(answer);
        }
      },
    };
  };
  return screen.open(create, { signal, before });
}

function requestRows(
  { action, subject, detail }: ApprovalRequest,
  note: string,
  width: number,
): string[] {
  const lines = (text: string): string[] => clean(text).split('\n');
  return [
    ...prose(`${action}:`, width, paint.yellow),
    ...quoted(lines(subject).map(paint.bold), width),
    ...(detail ? quoted(markChanges(lines(detail.replace(/\n$/, ''))), width) : []),
    ...(note ? prose(note, width, paint.dim) : []),
  ];
}
