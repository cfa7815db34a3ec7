// The prompts of setup, login and the scaffolds. Displayed text is stripped of control sequences,
// because some of it, such as model names, comes from servers.
import * as clack from '@clack/prompts';
import { TenonError } from '../core/errors.js';
import { printable } from '../core/printable.js';
import { stderr } from './output/terminal.js';
import { wrapText } from './tui/draw/text.js';

const output = process.stderr;

export type Option<T> = { value: T; label: string; hint?: string };

export interface Question {
  message: string;
  /** The value of an empty answer. */
  defaultValue?: string;
  problemWith?(answer: string): string | undefined;
}

export function canAsk(): boolean {
  return stderr.isInteractive && process.stdin.isTTY === true;
}

function throwIfCancelled<T>(answer: T | symbol): T {
  if (clack.isCancel(answer)) throw new TenonError('stopped', 'Nothing was written.');
  return answer as T;
}

export function printStatus(kind: 'info' | 'success' | 'warn' | 'error', text: string): void {
  clack.log[kind](wrapText(text, Math.max(20, (output.columns || 80) - 4)).join('\n'), { output });
}

export function printBanner(edge: 'intro' | 'outro', text: string): void {
  (edge === 'intro' ? clack.intro : clack.outro)(printable(text), { output });
}

export async function select<T>(message: string, all: readonly Option<T>[]): Promise<T> {
  const options = all.map(({ label, hint }, value) => {
    return { value, label: printable(label), hint: hint && printable(hint) };
  });
  const index = throwIfCancelled<number>(
    await clack.select({ message, options, maxItems: 12, output }),
  );
  return (all[index] as Option<T>).value;
}

export async function confirm(message: string, initialValue: boolean): Promise<boolean> {
  return throwIfCancelled<boolean>(
    await clack.confirm({ message: printable(message), initialValue, output }),
  );
}

export async function askText({ message, defaultValue, problemWith }: Question): Promise<string> {
  const meant = (typed = '') => typed.trim() || (defaultValue ?? '');
  const validate = (typed?: string) => problemWith?.(meant(typed));
  const answer = await clack.text({ message, placeholder: defaultValue, validate, output });
  return meant(throwIfCancelled<string>(answer));
}

export async function askSecret(message: string): Promise<string> {
  return (
    throwIfCancelled<string | undefined>(await clack.password({ message, output })) ?? ''
  ).trim();
}
