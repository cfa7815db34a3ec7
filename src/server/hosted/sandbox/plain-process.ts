import { spawn } from 'node:child_process';
import type { Readable, Writable } from 'node:stream';
import { rgPath } from '@vscode/ripgrep';
import { distFolder } from '../../../system/dist-folder.js';
import { cleanUpAtExit } from '../../../system/process-watchdog.js';

/** The process of the sandbox's program, in a sandbox or not. */
export interface ProgramProcess {
  toProgram: Writable;
  fromProgram: Readable;
  /** Resolves when it has ended, with the end of its stderr. */
  gone: Promise<string>;
  stop(): void;
  publishPorts?(): Promise<Map<number, number>>;
}

/** For `tenon web` on a machine that has no sandbox. Only the permission gate then limits the agent. */
export function startPlainProcess(program: string): ProgramProcess {
  const child = spawn(process.execPath, [program], {
    cwd: '/',
    env: {
      PATH: process.env.PATH,
      HOME: process.env.HOME,
      TENON_RIPGREP: rgPath,
      TENON_DIST: distFolder(),
    },
    detached: true,
    stdio: ['pipe', 'pipe', 'ignore'],
  });
  const unwatch = child.pid ? cleanUpAtExit(child.pid) : undefined;
  const exited = new Promise((resolve) => child.on('exit', resolve).on('error', resolve));
  return {
    toProgram: child.stdin,
    fromProgram: child.stdout,
    gone: exited.then(unwatch).then(() => ''),
    stop() {
      child.stdin.end();
      setTimeout(() => child.kill('SIGKILL'), 5_000).unref();
    },
  };
}
