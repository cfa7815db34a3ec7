import { setTimeout as sleep } from 'node:timers/promises';
import type { Execution } from '../commands/executor.js';
import type { SnippetLimits, SnippetOutcome } from './snippet.js';
import { whenMemoryExceeds } from './watch-memory.js';

/** How long the last output has to arrive, when a child of the snippet holds the pipe open. */
const DRAIN_MS = 1_000;
/** The OS just fails the system call, so only the end of the output shows which limit was hit. */
const TAIL_CHARACTERS = 8_000;
const NO_MEMORY = /MemoryError|out of memory|allocation failed|bad_alloc|allocate memory/i;
const FILE_TOO_LARGE = /file too large|file size limit exceeded/i;

type Ending = Omit<SnippetOutcome, 'output'>;

/** Follows a snippet until it exits or meets a limit. Ending its processes is up to the caller. */
export async function supervise(
  start: (onOutput: (text: string) => void) => Promise<Execution>,
  limits: SnippetLimits,
  onOutput: (text: string) => void,
  residentBytes: (group: number) => number | Promise<number>,
): Promise<SnippetOutcome> {
  const finished = new AbortController();
  const { signal } = finished;
  const stopped = (limit: string): Ending => ({ exitCode: null, limit });
  let output = '';
  let onOutputExceeded = () => {};
  const outputExceeded = new Promise<Ending>((resolve) => {
    onOutputExceeded = () =>
      resolve(stopped(`output limit of ${limits.outputCharacters} characters`));
  });
  const { id, exited, ended } = await start((text) => {
    if (signal.aborted) return;
    const fitting = text.slice(0, limits.outputCharacters - output.length);
    output += fitting;
    onOutput(fitting);
    if (fitting.length < text.length) onOutputExceeded();
  });

  const endings = [
    outputExceeded,
    sleep(limits.seconds * 1000, stopped(`time limit of ${limits.seconds} s`), { signal }),
    exited.then(async (exitCode): Promise<Ending> => {
      await Promise.race([ended, sleep(DRAIN_MS, undefined, { signal })]);
      return { exitCode, limit: exitCode === 0 ? undefined : limitIn(output, limits) };
    }),
    whenMemoryExceeds(() => residentBytes(id), limits.memoryMb, signal).then(() =>
      stopped(memoryLimit(limits)),
    ),
  ];
  const ending = await Promise.race(endings).finally(() => finished.abort());
  return { ...ending, output };
}

function limitIn(output: string, limits: SnippetLimits): string | undefined {
  const tail = output.slice(-TAIL_CHARACTERS);
  if (FILE_TOO_LARGE.test(tail)) return `file size limit of ${limits.fileMb} MB`;
  return NO_MEMORY.test(tail) ? memoryLimit(limits) : undefined;
}

function memoryLimit({ memoryMb }: SnippetLimits): string {
  return `memory limit of ${memoryMb} MB`;
}
