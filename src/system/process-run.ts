import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { basename } from 'node:path';
import { Readable } from 'node:stream';
import { endGroup } from './process-group.js';
import { cleanUpAtExit } from './process-watchdog.js';

const MAX_STDERR = 16_000;

interface ProgramOptions {
  cwd: string;
  env: NodeJS.ProcessEnv;
  signal?: AbortSignal;
  timeoutMs: number;
  /** The program is stopped once it has printed more than this. */
  maxBytes: number;
  /** Its stdin, taken piece by piece as the program reads. */
  input?: Iterable<Buffer>;
  /**
   * For a quick program that only reads: how long it may run before the watchdog is told to end it
   * with Tenon. Starting the watchdog takes some 3 ms, which a launch cannot spare.
   */
  unwatchedMs?: number;
}

interface ProgramResult {
  /** Null when a signal ended it, which is usual when `truncated`. */
  code: number | null;
  stdout: Buffer;
  stderr: string;
  truncated: boolean;
}

/** Runs a program without a shell. Rejects on a timeout, on an abort, or when it cannot start. */
export async function runProgram(
  file: string,
  args: readonly string[],
  { cwd, env, signal, timeoutMs, maxBytes, input, unwatchedMs }: ProgramOptions,
): Promise<ProgramResult> {
  const name = basename(file);
  if (signal?.aborted) throw new Error(`${name} was interrupted.`, { cause: signal.reason });
  const options = { cwd, env, detached: true };
  // Some programs, such as ripgrep, behave otherwise when their stdin is a pipe.
  const child = input
    ? spawn(file, args, options)
    : spawn(file, args, { ...options, stdio: ['ignore', 'pipe', 'pipe'] });
  const { pid } = child;
  if (pid === undefined) throw startFailure(name, cwd, (await once(child, 'error'))[0]);
  const watch = () => child.once('close', cleanUpAtExit(pid));
  const watchTimer = unwatchedMs ? setTimeout(watch, unwatchedMs) : void watch();

  let failure: Error | undefined;
  let stopping: Promise<void> | undefined;
  const stop = (reason?: Error) => {
    if (stopping) return;
    failure = reason;
    stopping = endGroup(pid);
    child.stdout.destroy();
    child.stderr.destroy();
  };
  const abort = () => stop(new Error(`${name} was interrupted.`, { cause: signal?.reason }));
  const expire = () => stop(new Error(`${name} did not finish in ${timeoutMs / 1000} s.`));
  const timer = setTimeout(expire, timeoutMs);
  signal?.addEventListener('abort', abort);
  // A program that stops reading says why with its exit code.
  const stdin = child.stdin?.on('error', () => {});
  if (input && stdin) Readable.from(input, { objectMode: false }).on('error', stop).pipe(stdin);

  const chunks: Buffer[] = [];
  let bytes = 0;
  let stderr = '';
  child.stdout.on('data', (chunk: Buffer) => {
    chunks.push(chunk);
    bytes += chunk.length;
    if (bytes > maxBytes) stop();
  });
  child.stderr.setEncoding('utf8').on('data', (text: string) => {
    if (stderr.length < MAX_STDERR) stderr += text;
  });

  await once(child, 'close');
  clearTimeout(timer);
  clearTimeout(watchTimer);
  signal?.removeEventListener('abort', abort);
  await stopping;
  if (failure) throw failure;
  const stdout = Buffer.concat(chunks, Math.min(bytes, maxBytes));
  return { code: child.exitCode, stdout, stderr, truncated: bytes > maxBytes };
}

/** Node reports a missing folder and a missing program with the same code. */
export function startFailure(name: string, cwd: string, cause: NodeJS.ErrnoException): Error {
  let why = cause.message;
  // A missing program gives EACCES when the PATH has a folder that may not be read.
  if (cause.code === 'EACCES') why = 'it is not installed, or may not be run';
  if (cause.code === 'ENOENT') why = 'it is not installed, or not on the PATH';
  if (!existsSync(cwd)) why = `the folder ${cwd} does not exist`;
  return new Error(`Could not run ${name}: ${why}.`, { cause });
}
