import { spawn } from 'node:child_process';
import { mkdirSync, mkdtempSync, realpathSync, rmSync } from 'node:fs';
import type { Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { ownFolder } from '../../system/own-package.js';
import { endGroup } from '../../system/process-group.js';
import { cleanUpAtExit } from '../../system/process-watchdog.js';
import { trustedPath } from '../trusted-path.js';
import { type FromHelper, type Profile, receive, sender, type ToHelper } from './protocol.js';

const MAX_STDERR = 4_000;
/** The path of a Unix socket has about 100 bytes, and the library's names take their share. */
const MAX_SOCKET_FOLDER = 36;

interface HelperOptions {
  /** Where to look for bubblewrap and socat. */
  path: string;
  /** The `TMPDIR` of commands. By default, one that goes when the helper does. */
  temporary?: string;
  allowHost(host: string): Promise<boolean>;
}

/** A running helper. It never keeps Tenon from exiting, and ends when Tenon does. */
export interface Helper {
  pid: number;
  toExecutor: Socket;
  fromExecutor: Socket;
  /** It is gone, with all that it started. Gives the end of what it wrote to stderr. */
  gone: Promise<string>;
  setBusy(isBusy: boolean): void;
  stop(): void;
}

export function startHelper(profile: Profile, options: HelperOptions): Helper {
  const entry = join(ownFolder(), 'dist', 'sandbox-helper.mjs');
  const base = tmpdir().length > MAX_SOCKET_FOLDER ? '/tmp' : tmpdir();
  const folder = realpathSync.native(mkdtempSync(join(base, 'tenon-sb-')));
  const temporary = options.temporary ?? join(folder, 'tmp');
  // An empty folder, because the library puts placeholders where it starts.
  const own = join(folder, 'own');
  for (const each of [own, temporary]) mkdirSync(each, { recursive: true, mode: 0o700 });
  const writable = [...profile.writable, temporary];

  const PATH = trustedPath(options.path, writable);
  const child = spawn(process.execPath, [entry], {
    cwd: own,
    env: { PATH, HOME: own, TMPDIR: own, CLAUDE_CODE_TMPDIR: temporary },
    detached: true,
    stdio: ['pipe', 'pipe', 'pipe', 'pipe', 'pipe'],
  });
  const pipes = child.stdio as unknown as [Socket, Socket, Socket, Socket, Socket];
  const [stdin, stdout, stderr, toExecutor, fromExecutor] = pipes;
  for (const handle of [child, ...pipes]) handle.unref();
  const unwatch = [folder, child.pid].flatMap((it) => (it ? cleanUpAtExit(it) : []));

  const send = sender<ToHelper>(stdin);
  send({ type: 'start', profile: { ...profile, writable } });
  receive<FromHelper>(stdout, async ({ id, host }) => {
    send({ type: 'verdict', id, isAllowed: await options.allowHost(host).catch(() => false) });
  });
  let lastWords = '';
  stderr.setEncoding('utf8').on('data', (text: string) => {
    lastWords = (lastWords + text).slice(-MAX_STDERR);
  });

  const exited = new Promise((resolve) => child.on('exit', resolve).on('error', resolve));
  const gone = exited.then(async () => {
    if (child.pid) await endGroup(child.pid);
    // The exit can be reported before the last of its output.
    await new Promise(setImmediate);
    for (const pipe of pipes) pipe.destroy();
    try {
      rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
      for (const cancel of unwatch) cancel();
    } catch {
      // A command left something that resists removal. The watchdog tries again at exit.
    }
    return lastWords;
  });
  const stop = () => {
    stdin.end();
    setTimeout(() => child.kill('SIGKILL'), 5_000).unref();
  };
  const setBusy = (isBusy: boolean) => send({ type: 'busy', isBusy });
  return { pid: child.pid ?? Number.NaN, toExecutor, fromExecutor, gone, setBusy, stop };
}
