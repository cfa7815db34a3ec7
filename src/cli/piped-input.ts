import { once } from 'node:events';
import { fstatSync } from 'node:fs';
import { TenonError } from '../core/errors.js';
import { MAX_MESSAGE_CHARACTERS } from '../core/user-input.js';
import { stderr } from './output/terminal.js';

/**
 * How long to wait for optional input on a pipe. Scripts and CI often leave stdin open and never
 * write to it.
 */
const PIPE_WAIT_MS = 3_000;
/**
 * The wait if stdin is a socket. A parent program that has input for a socket writes it at once.
 */
const SOCKET_WAIT_MS = 100;

/**
 * Returns the text piped to stdin, or ''. With `isNeeded` there is no other task, so the wait for
 * input has no time limit.
 */
export async function readPipedInput(isNeeded: boolean): Promise<string> {
  const stats = fstatSync(0);
  if (stats.isCharacterDevice()) return '';
  const waitMs = stats.isSocket() ? SOCKET_WAIT_MS : PIPE_WAIT_MS;
  if (!isNeeded && !stats.isFile() && !(await becomesReadable(waitMs))) {
    continueWithoutInput(stats.isFIFO());
    return '';
  }

  const hint = setTimeout(() => stderr.line('Reading stdin until it ends…', 'dim'), PIPE_WAIT_MS);
  hint.unref();
  let text = '';
  for await (const chunk of process.stdin.setEncoding('utf8')) {
    text += chunk;
    if (text.length > MAX_MESSAGE_CHARACTERS) {
      throw inputError(`is over ${MAX_MESSAGE_CHARACTERS} characters`);
    }
  }
  clearTimeout(hint);
  if (text.includes('\0')) throw inputError('is binary, or text that is not UTF-8');
  return text;
}

/** Continues without stdin, and warns the user so that no input is dropped silently. */
function continueWithoutInput(isPipe: boolean): void {
  const advice = 'Save slow input to a file first, or add < /dev/null.';
  if (isPipe) stderr.line(`Nothing came on stdin in 3 s; going on without it. ${advice}`, 'yellow');
  process.stdin.once('data', () => {
    stderr.line('Input came on stdin after the run had started, and was not used.', 'yellow');
  });
  process.stdin.unref();
}

function becomesReadable(waitMs: number): Promise<boolean> {
  return once(process.stdin, 'readable', { signal: AbortSignal.timeout(waitMs) }).then(
    () => true,
    () => false,
  );
}

function inputError(problem: string): TenonError {
  const fix = 'Put it in a file in the project, and name that file in the task.';
  return new TenonError('usage', `The piped input ${problem}. ${fix}`);
}
