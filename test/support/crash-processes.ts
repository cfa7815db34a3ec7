import { execFileSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { delimiter } from 'node:path';
import { onTestFinished } from 'vitest';

/**
 * Finds every process that descends from one started with `env`. The marker is in the PATH, the one
 * variable that Tenon hands even to its helpers. Those still alive when the test ends are killed.
 */
export function trackProcesses() {
  const marker = `/tracked-${randomUUID()}`;
  const alive = () => listProcesses().filter(({ environment }) => environment.includes(marker));
  onTestFinished(() => {
    for (const { pid } of alive()) ifStillThere(() => process.kill(pid, 'SIGKILL'));
  });
  return {
    env: { PATH: `${process.env.PATH}${delimiter}${marker}` },
    /** Their command lines. A zombie has no environment, so it is not among them. */
    commands: () => alive().map(({ command }) => command),
  };
}

function listProcesses() {
  if (process.platform !== 'linux') {
    const lines = execFileSync('ps', ['-axwwE', '-o', 'pid=,command='], { maxBuffer: 1e8 });
    return [...String(lines).matchAll(/^ *(\d+) (.*)$/gm)].map(([, pid, rest]) => {
      return { pid: Number(pid), command: rest.replace(/ \w+=.*/, ''), environment: rest };
    });
  }
  const read = (pid, name) => ifStillThere(() => readFileSync(`/proc/${pid}/${name}`, 'latin1'));
  return readdirSync('/proc')
    .filter((name) => /^\d+$/.test(name))
    .map((pid) => ({
      pid: Number(pid),
      command: (read(pid, 'cmdline') ?? '').replaceAll('\0', ' ').trim(),
      environment: read(pid, 'environ') ?? '',
    }));
}

function ifStillThere(action) {
  try {
    return action();
  } catch {
    return undefined;
  }
}
