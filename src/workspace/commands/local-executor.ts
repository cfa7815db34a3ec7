import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { constants } from 'node:os';
import type { Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { endGroup, isGroupAlive } from '../../system/process-group.js';
import { cleanUpAtExit, markedEnvironment, watchdogPipe } from '../../system/process-watchdog.js';
import type { Executor } from './executor.js';

/**
 * Registers with the watchdog (descriptor 3), runs the command, and reports its exit code
 * (descriptor 4) without waiting for its children. `cat` gives the command a real pipe: Node's are
 * sockets, on which `> /dev/stderr` fails. `cat` ignores TERM, so no final output is lost.
 */
const WRAPPER = `
echo "add $$" >&3
exec 3>&- 2>&1
if command -v bash >/dev/null; then shell='bash --norc'; else shell=sh; fi
{ $shell -c -- "$1" 2>&1 4>&-; echo $? >&4; } | { trap '' TERM; exec cat 4>&-; }
`;

const MAX_POLL_MS = 1_000;

/** Runs a command directly, in a session of its own, so that it has no terminal. */
export const localExecutor: Executor = async ({ command, cwd, env, onOutput }) => {
  const wrapper = spawn('/bin/sh', ['-c', WRAPPER, 'sh', command], {
    cwd,
    env: markedEnvironment(env),
    detached: true,
    stdio: ['ignore', 'pipe', 'ignore', watchdogPipe(), 'pipe'],
  });
  const id = wrapper.pid;
  if (id === undefined) throw (await once(wrapper, 'error'))[0];
  const unwatch = cleanUpAtExit(id);
  wrapper.stdout?.setEncoding('utf8').on('data', onOutput);

  const closed = once(wrapper, 'close');
  const exited = new Promise<number>((resolve) => {
    (wrapper.stdio[4] as Readable).on('data', (code) => resolve(Number(String(code))));
    closed.then(() => resolve(128 + constants.signals[wrapper.signalCode ?? 'SIGKILL']));
  });

  const finished = new AbortController();
  const ended = closed.then(async () => {
    await waitForGroup(id, finished.signal);
    finished.abort();
    unwatch();
  });
  const stop = async () => {
    // Once the group is gone, its id may belong to someone else.
    if (!finished.signal.aborted) await endGroup(id);
    finished.abort();
    await ended;
  };
  return { id, exited, ended, stop };
};

/** Polls for processes that have closed the output. Node reports the exit only of its direct children. */
async function waitForGroup(group: number, signal: AbortSignal): Promise<void> {
  for (let ms = 5; !signal.aborted && isGroupAlive(group); ms = Math.min(2 * ms, MAX_POLL_MS)) {
    await sleep(ms, undefined, { signal }).catch(() => {});
  }
}
