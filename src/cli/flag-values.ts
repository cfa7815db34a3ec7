import { InvalidArgumentError } from 'commander';
import { parseModels } from './settings/settings.js';

const MAX_NAME = 200;

export function wholeNumber(text: string): number {
  if (/^\d{1,15}$/.test(text) && Number(text) > 0) return Number(text);
  throw new InvalidArgumentError('Give a whole number above 0, in digits alone.');
}

export function dollars(text: string): number {
  if (/^(\d+\.?\d*|\.\d+)$/.test(text) && Number(text) > 0) return Number(text);
  throw new InvalidArgumentError('Give a number of dollars above 0, such as 5 or 0.50.');
}

export function models(text: string): string[] {
  const names = parseModels(text);
  if (names) return names;
  throw new InvalidArgumentError('Give a model, such as anthropic/claude-sonnet-5-6.');
}

export function rules(text: string, earlier: readonly string[] = []): string[] {
  if (text.trim()) return [...earlier, text];
  throw new InvalidArgumentError('Give the first words of a command, such as "npm test".');
}

export function threadName(text: string): string {
  if (text.trim() && text.length <= MAX_NAME && !/\p{Cc}/u.test(text)) return text;
  throw new InvalidArgumentError(`Give a name of 1 to ${MAX_NAME} characters, on one line.`);
}
