import { spawn } from 'node:child_process';
import { rgPath } from '@vscode/ripgrep';
import { cleanUpAtExit } from '../../system/process-watchdog.js';
import type { BoxProcess } from './protocol.js';

/** The jail's program as an ordinary process, for `tenon web` on a machine that has no jail. Its gate is then the limit. */
export function startUnjailed(program: string): BoxProcess {
  const child = spawn(process.execPath, [program], {
    cwd: '/',
    env: { PATH: process.env.PATH, HOME: process.env.HOME, TENON_RIPGREP: rgPath },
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
