import { spawn } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, realpathSync } from 'node:fs';
import type { Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { serverPorts } from '../../../system/process-ports.js';
import { runProgram } from '../../../system/process-run.js';
import { cleanUpAtExit } from '../../../system/process-watchdog.js';
import { removeByForce } from '../../files/untrusted.js';
import { findProgram, trustedPath } from '../../trusted-path.js';
import { installSettings } from '../home/private-folders.js';
import { type Layout, SYSTEM_PATH } from '../layout.js';
import { proxyHandler } from '../proxy.js';
import type { Sandbox, SandboxOptions } from '../sandbox-interface.js';
import { NO_BUBBLEWRAP, SandboxUnavailable } from '../unavailable.js';
import { commandLine, findOverlayMethod, IS_ROOT, type OverlayMethod } from './bubblewrap.js';
import { BWRAP, DISCARDED_WRITES } from './inner-sandbox.js';
import {
  clearMountPoints,
  type Mount,
  mountsFor,
  type Overlay,
  overlaysOf,
  readOnly,
} from './mounts.js';
import { PortForwarder } from './port-forwarder.js';
import { SOCKETS } from './port-forwarding.js';
import { assertProtectable, privateSystemFiles } from './protections.js';

const MAX_STDERR = 4_000;
/** The path of a Unix socket has about 100 bytes. */
const MAX_SOCKET_FOLDER = 60;

const ISOLATION = [
  '--unshare-pid',
  '--unshare-net',
  '--unshare-ipc',
  '--new-session',
  '--chdir',
  '/',
];
const SPECIAL_FOLDERS = ['--proc', '/proc', '--dev', '/dev', '--tmpfs', '/var/tmp'];
/** For root these stay writable, and some of them name programs for the kernel to run. */
const KERNEL_SETTINGS = ['/proc/sys', '/proc/sysrq-trigger', '/proc/irq', '/proc/bus'];

export interface ProcessOptions extends SandboxOptions {
  /** The module that Node runs in the sandbox. Tenon talks to it over its stdin and stdout. */
  program: string;
  variables?: NodeJS.ProcessEnv;
  /** Mounts that a layout cannot express. */
  mounts?: Mount[];
}

/** A Node program in a sandbox. It never keeps Tenon from exiting, and ends when Tenon does. */
export interface SandboxProcess extends Pick<Sandbox, 'publishPorts' | 'admitPorts'> {
  /** The id of bubblewrap, from which all of the sandbox's processes descend. */
  pid: number;
  mounts: readonly Mount[];
  /** The folder that the sandbox sees as `DISCARDED_WRITES`. */
  throwaway: string;
  toProgram: Socket;
  fromProgram: Socket;
  /** Resolves with the end of the program's stderr, once every process in the sandbox has ended. */
  gone: Promise<string>;
  /** The path at which Tenon reaches the sandbox's root folder. */
  rootPath(): Promise<string>;
  /** Kills the sandbox, and returns `gone`. */
  stop(): Promise<string>;
}

export async function startProcess(
  layout: Layout,
  options: ProcessOptions,
): Promise<SandboxProcess> {
  const { env, network, program } = options;
  const bwrap = findProgram('bwrap', trustedPath(env.PATH, layout.writable));
  if (!bwrap) throw new SandboxUnavailable(NO_BUBBLEWRAP);
  assertProtectable(layout);
  if (layout.home) installSettings(layout.home);
  const overlays = layout.home ? overlaysOf(layout.home) : [];
  const method = overlays.length > 0 ? await methodFor(bwrap, overlays) : undefined;

  const base = tmpdir().length > MAX_SOCKET_FOLDER ? '/tmp' : tmpdir();
  const folder = realpathSync.native(mkdtempSync(join(base, 'tenon-sb-')));
  const unwatch = cleanUpAtExit(folder);
  const [sockets, throwaway] = [join(folder, 'sockets'), join(folder, 'throwaway')];
  for (const each of [sockets, throwaway]) mkdirSync(each);
  const inside = join(dirname(SOCKETS), basename(program));
  const mounts = mountsFor(withSystemRules(layout), method ? overlays : [], [
    ...(IS_ROOT ? KERNEL_SETTINGS.filter(existsSync).map((it) => readOnly(it)) : []),
    readOnly(sockets, SOCKETS),
    readOnly(program, inside),
    readOnly(bwrap, BWRAP),
    { kind: 'private', at: DISCARDED_WRITES, from: throwaway },
    ...(options.mounts ?? []),
  ]);
  clearMountPoints(mounts);
  const [file = '', ...args] = commandLine({
    ...{ bwrap, method, mounts },
    before: [...ISOLATION, '--info-fd', '3', ...SPECIAL_FOLDERS],
    after: ['--remount-ro', '/', '--', process.execPath, inside],
  });

  const forwarder = new PortForwarder(
    sockets,
    network ? proxyHandler(network, env) : (it) => it.destroy(),
  );
  const child = spawn(file, args, {
    cwd: '/',
    env: { PATH: SYSTEM_PATH, ...options.variables },
    detached: true,
    stdio: ['pipe', 'pipe', 'pipe', 'pipe'],
  });
  const pipes = child.stdio.slice(0, 4) as [Socket, Socket, Socket, Socket];
  const [toProgram, fromProgram, stderr, info] = pipes;
  for (const handle of [child, ...pipes]) handle.unref();
  const innerPid = text(info).then(
    (json) => Number(/"child-pid": *(\d+)/.exec(json)?.[1]),
    () => Number.NaN,
  );
  let stderrTail = '';
  stderr.setEncoding('utf8').on('data', (more: string) => {
    stderrTail = (stderrTail + more).slice(-MAX_STDERR);
  });

  // The sandbox's init process holds stderr open, so stderr closes only when the whole sandbox ends.
  const closed = new Promise((resolve) => stderr.on('close', resolve));
  const gone = closed.then(async () => {
    forwarder.close();
    for (const pipe of pipes) pipe.destroy();
    await removeByForce(folder).then(unwatch, () => {});
    // overlayfs leaves `work/work` with mode 000, which would make a plain `rm -r` fail.
    await Promise.allSettled(overlays.map(({ store }) => removeByForce(join(store, 'work/work'))));
    return stderrTail;
  });
  child.on('error', (error) => {
    stderrTail = error.message;
    stderr.destroy();
  });
  return {
    ...{ pid: child.pid ?? Number.NaN, mounts, throwaway, toProgram, fromProgram, gone },
    rootPath: async () => `/proc/${await innerPid}/root`,
    publishPorts: async () => forwarder.publish(serverPorts(await innerPid)),
    admitPorts: (ports) => forwarder.admit(ports),
    stop() {
      stderr.ref();
      toProgram.end();
      child.kill('SIGKILL');
      return gone;
    },
  };
}

/** Every sandbox needs Node, and none may read the keys that a system keeps with its settings. */
function withSystemRules(layout: Layout): Layout {
  const libraries = join(process.execPath, '../../lib/node_modules');
  return {
    ...layout,
    readOnly: [
      process.execPath,
      ...[libraries].filter(existsSync).map(dirname),
      ...layout.readOnly,
    ],
    hidden: [...layout.hidden, ...privateSystemFiles()],
  };
}

const methods = new Map<string, Promise<OverlayMethod | undefined>>();

function methodFor(bwrap: string, overlays: Overlay[]): Promise<OverlayMethod | undefined> {
  const key = JSON.stringify([bwrap, overlays]);
  const limits = { cwd: '/', env: { PATH: SYSTEM_PATH }, timeoutMs: 30_000, maxBytes: 1_000 };
  const succeeds = async ([file = '', ...args]: string[]) =>
    (await runProgram(file, args, limits).catch(() => undefined))?.code === 0;
  const method = methods.get(key) ?? findOverlayMethod(bwrap, overlays, succeeds);
  methods.set(key, method);
  return method;
}
