import type { ApprovalRequest } from '../../../core/approval.js';
import { markChanges } from '../draw/diff.js';
import { paint } from '../draw/style.js';
import { clean, fitBefore, oneLine, prose, quoted } from '../draw/text.js';
import { Field } from '../input/field.js';
import { stack } from '../screen/frames.js';
import type { Layer, Screen } from '../screen/screen.js';
import type { Asking } from './answers.js';

const ASIDE = Symbol('aside');

export interface AskOptions {
  /** Aborts when the question no longer needs an answer. */
  signal?: AbortSignal;
  /**
   * Whether the question must wait because the keyboard is in use, as for a half-written message.
   */
  isHeld?(): boolean;
  /**
   * Returns true if the caller handles this key. The question then closes, and reopens once
   * `isDeferred` is false.
   */
  onOtherKey?(name: string): boolean;
}

/**
 * Prints a request in full, and reads a typed answer. Waits for a pause in typing first, so that
 * keys meant for the editor cannot answer it. Returns undefined on Esc or Ctrl-C, or if `signal`
 * aborts.
 */
export async function ask<T extends object>(
  screen: Screen,
  request: ApprovalRequest,
  asking: Asking<T>,
  options: AskOptions = {},
): Promise<T | undefined> {
  const isReady = (): boolean => screen.isCalm && !options.isHeld?.();
  for (;;) {
    const answer = await screen.open<T | typeof ASIDE>(
      (close) => question(screen, request, { ...asking, ...options }, close),
      { signal: options.signal, isReady },
    );
    if (answer !== ASIDE) return answer;
  }
}

function question<T extends object>(
  screen: Screen,
  request: ApprovalRequest,
  { prompt, note, read, onOtherKey }: Asking<T> & AskOptions,
  close: (answer?: T | typeof ASIDE) => void,
): Layer {
  const shown = requestRows(request, note, screen.width);
  screen.print(['', ...shown]);
  const printedAt = screen.printed;
  const field = new Field();
  const title = paint.yellow(`${oneLine(request.action)}: ${oneLine(request.subject)}`);
  let [problem, refused] = ['', ''];

  function enter(): void {
    const typed = field.text.trim();
    const answer = read(typed);
    field.text = '';
    if (typeof answer === 'string') [problem, refused] = [answer, typed];
    else {
      screen.print([...prose(typed, screen.width, paint.plain, paint.yellow('› ')), '']);
      close(answer);
    }
  }
  return {
    draw(size) {
      const isInSight = shown.length + screen.printed - printedAt < size.rows - 4;
      const where = isInSight ? '' : paint.yellow(`  (${shown.length} lines: scroll up)`);
      return stack(
        isInSight && screen.printed === printedAt
          ? []
          : ['', fitBefore(title, where, size.columns)],
        prose(`${prompt}:`, size.columns, paint.bold),
        field.draw(paint.yellow('› '), size),
        problem
          ? prose(problem, size.columns, paint.yellow)
          : [paint.dim('Enter answers · Esc stops')],
      );
    },
    onKey(key) {
      if (key.name === 'escape' || key.name === 'ctrl+c') close();
      else if (key.name === 'enter') enter();
      else if (key.name === 'up' && !field.shown) field.text = refused;
      else if (onOtherKey?.(key.name)) close(ASIDE);
      else field.onKey(key);
    },
  };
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
