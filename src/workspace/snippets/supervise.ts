import { setTimeout as sleep } from 'node:timers/promises';
import type { Execution } from '../commands/executor.js';
import type { Limits, SnippetOutcome } from './snippet.js';
import { outgrows } from './watch-memory.js';

/** How long the last output has to arrive, when a child of the snippet holds the pipe open. */
const DRAIN_MS = 1_000;
/** The OS only refuses a request, so the interpreter's last words tell which limit it met. */
const LAST_WORDS = 8_000;
const NO_MEMORY = /MemoryError|out of memory|allocation failed|bad_alloc|allocate memory/i;
const FILE_TOO_LARGE = /file too large|file size limit exceeded/i;

type Ending = Omit<SnippetOutcome, 'output'>;

/** Follows a snippet until it exits or meets a limit. Ending its processes is up to the caller. */
export async function supervise(
  start: (onOutput: (text: string) => void) => Promise<Execution>,
  limits: Limits,
  onOutput: (text: string) => void,
  residentBytes: (group: number) => number | Promise<number>,
): Promise<SnippetOutcome> {
  const over = new AbortController();
  const { signal } = over;
  const stopped = (limit: string): Ending => ({ exitCode: null, limit });
  let output = '';
  let onFlood = () => {};
  const flooded = new Promise<Ending>((resolve) => {
    onFlood = () => resolve(stopped(`output limit of ${limits.outputCharacters} characters`));
  });
  const { id, exited, ended } = await start((text) => {
    if (signal.aborted) return;
    const part = text.slice(0, limits.outputCharacters - output.length);
    output += part;
    onOutput(part);
    if (part.length < text.length) onFlood();
  });

  const endings = [
    flooded,
    sleep(limits.seconds * 1000, stopped(`time limit of ${limits.seconds} s`), { signal }),
    exited.then(async (exitCode): Promise<Ending> => {
      await Promise.race([ended, sleep(DRAIN_MS, undefined, { signal })]);
      return { exitCode, limit: exitCode === 0 ? undefined : limitIn(output, limits) };
    }),
    outgrows(() => residentBytes(id), limits.memoryMb, signal).then(() =>
      stopped(memoryLimit(limits)),
    ),
  ];
  const ending = await Promise.race(endings).finally(() => over.abort());
  return { ...ending, output };
}

function limitIn(output: string, limits: Limits): string | undefined {
  const lastWords = output.slice(-LAST_WORDS);
  if (FILE_TOO_LARGE.test(lastWords)) return `file size limit of ${limits.fileMb} MB`;
  return NO_MEMORY.test(lastWords) ? memoryLimit(limits) : undefined;
}

function memoryLimit({ memoryMb }: Limits): string {
  return `memory limit of ${memoryMb} MB`;
}
