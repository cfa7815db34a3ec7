// Parsers for the values of command-line flags. Each throws a message that commander shows.
import { homedir } from 'node:os';
import { resolve } from 'node:path';
import { InvalidArgumentError } from 'commander';
import { problemWithRule } from '../project/policy.js';
import { problemWithHost } from '../project/sandbox/hosts.js';
import { parseModels } from '../settings/settings.js';
import { isFolder, withHome } from '../workspace/paths.js';

const MAX_NAME = 200;

/** Parses one value of a repeatable flag, and appends it to the earlier values. */
type Collector = (text: string, earlier?: readonly string[]) => string[];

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

export const rules: Collector = collector(problemWithRule);
export const hosts: Collector = collector(problemWithHost);

/**
 * Resolves folders against the current directory. Left relative, they would be resolved against the
 * project root, as paths in the settings are.
 */
export const folders: Collector = (text, earlier = []) => {
  const folder = resolve(withHome(text, homedir()));
  if (text && isFolder(folder)) return [...earlier, folder];
  throw new InvalidArgumentError(`There is no folder at ${folder}.`);
};

function collector(problemWith: (text: string) => string | undefined): Collector {
  return (text, earlier = []) => {
    const problem = problemWith(text);
    if (problem) throw new InvalidArgumentError(problem);
    return [...earlier, text];
  };
}

export function threadName(text: string): string {
  if (text.startsWith('-')) throw new InvalidArgumentError('Give the name before the next flag.');
  if (text.trim() && text.length <= MAX_NAME && !/\p{Cc}/u.test(text)) return text;
  throw new InvalidArgumentError(`Give a name of 1 to ${MAX_NAME} characters, on one line.`);
}
