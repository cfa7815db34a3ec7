// The process that builds one sandbox and runs its proxy. The library keeps its policy in globals,
// so two sandboxes cannot share a process. Descriptors 3 and 4 join Tenon to the executor.
import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { dirname } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { SandboxManager, type SandboxRuntimeConfig } from '@anthropic-ai/sandbox-runtime';
import { rgPath } from '@vscode/ripgrep';
import { messageOf } from '../../core/errors.js';
import { type Guarded, revertIntrusions } from './guarded-paths.js';
import { type FromHelper, type Profile, receive, sender, type ToHelper } from './protocol.js';
import { IS_LINUX_ROOT, wrapForRoot } from './root-user.js';

const EXECUTOR = fileURLToPath(new URL('sandbox-executor.mjs', import.meta.url));
const LIBRARY = fileURLToPath(new URL('..', import.meta.resolve('@anthropic-ai/sandbox-runtime')));
const SYSTEM = `/bin /sbin /usr /lib /lib32 /lib64 /etc /opt /nix /dev /System /Library /private/etc
  /private/var/db /private/var/select`.split(/\s+/);
/** The library opens these to every sandbox of every program. */
const SHARED = ['/tmp/claude', '/private/tmp/claude'];
/** How long the kernel gets to take the sandbox's processes down. */
const TEARDOWN_MS = 100;

const send = sender<FromHelper>(process.stdout);
const verdicts = new Map<number, (isAllowed: boolean) => void>();
let questions = 0;
let sandbox: ChildProcess | undefined;
let guarded: Guarded | undefined;
let isBusy = false;

function configFor({ readable, ...profile }: Profile): SandboxRuntimeConfig {
  const own = [EXECUTOR, `${LIBRARY}vendor`, process.execPath, process.cwd()];
  const system = [...SYSTEM, `${dirname(dirname(process.execPath))}/lib`].filter(existsSync);
  return {
    filesystem: {
      allowWrite: profile.writable,
      denyWrite: [...profile.readOnly, ...SHARED.filter(existsSync)],
      denyRead: readable ? ['/', ...profile.hidden] : profile.hidden,
      allowRead: readable ? [...own, ...system, ...readable, ...profile.writable] : own,
    },
    network: {
      allowedDomains: profile.hosts,
      deniedDomains: [],
      parentProxy: profile.upstream,
      // macOS has no private loopback, so a server needs this to listen at all.
      allowLocalBinding: !readable,
    },
    ripgrep: { command: rgPath },
  };
}

function askAbout({ host }: { host: string }): Promise<boolean> {
  const id = ++questions;
  send({ type: 'host', id, host });
  return new Promise((resolve) => verdicts.set(id, resolve));
}

/** Resolves when the sandbox has ended. */
async function serve(profile: Profile): Promise<void> {
  guarded = profile.guarded;
  await SandboxManager.initialize(configFor(profile), askAbout);
  // The only warning is that Unix sockets stay open, and through Docker's anything is possible.
  const [warning] = SandboxManager.checkDependencies().warnings;
  if (warning) throw new Error(warning);
  const wrap = async (inner: string) =>
    withMount(await SandboxManager.wrapWithSandbox(inner), profile);
  const executor = '"$TENON_NODE" "$TENON_EXECUTOR"';
  const command = await (IS_LINUX_ROOT ? wrapForRoot(executor, wrap) : wrap(executor));
  const { program = EXECUTOR, mount } = profile;
  const own = { TENON_NODE: process.execPath, TENON_EXECUTOR: program, TENON_RIPGREP: rgPath };
  const env = { ...process.env, ...own, TENON_FROM: mount?.from, TENON_TO: mount?.to };
  sandbox = spawn('/bin/sh', ['-c', `exec ${command}`], { env, stdio: [3, 4, 'inherit'] });
  await once(sandbox, 'exit');
}

/** The library has no way to show a folder at another path, so bubblewrap is told directly. */
function withMount(line: string, { mount }: Profile): string {
  if (!mount) return line;
  const at = line.lastIndexOf(' --proc /proc -- ');
  if (at < 0) throw new Error('its folder cannot be mounted');
  return `${line.slice(0, at)} --bind "$TENON_FROM" "$TENON_TO"${line.slice(at)}`;
}

/** Also what happens when Tenon is killed, since that closes stdin. */
async function end(): Promise<void> {
  sandbox?.kill('SIGKILL');
  try {
    if (!isBusy || !guarded) return;
    await sleep(TEARDOWN_MS);
    revertIntrusions(guarded);
  } finally {
    // The whole group, or the library's socat would stay behind.
    process.kill(0, 'SIGKILL');
  }
}

receive<ToHelper>(process.stdin, (message) => {
  switch (message.type) {
    case 'start':
      serve(message.profile)
        .catch((error) => console.error(messageOf(error)))
        .finally(end);
      break;
    case 'verdict':
      verdicts.get(message.id)?.(message.isAllowed);
      verdicts.delete(message.id);
      break;
    case 'busy':
      isBusy = message.isBusy;
  }
});
process.stdin.on('close', end);
process.on('SIGTERM', end);
