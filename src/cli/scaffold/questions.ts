import { TenonError } from '../../core/errors.js';
import { stderr } from '../output/terminal.js';

interface Question {
  message: string;
  /** What an empty answer means. */
  otherwise?: string;
  problemWith?(answer: string): string | undefined;
}

export function canAsk(): boolean {
  return stderr.isInteractive && process.stdin.isTTY === true;
}

export async function askText({ message, otherwise, problemWith }: Question): Promise<string> {
  const { isCancel, text } = await import('@clack/prompts');
  const meant = (answer = '') => answer.trim() || (otherwise ?? '');
  const answer = await text({
    message,
    placeholder: otherwise,
    validate: (typed) => problemWith?.(meant(typed)),
    output: process.stderr,
  });
  if (isCancel(answer)) throw new TenonError('stopped', 'Nothing was written.');
  return meant(answer);
}
