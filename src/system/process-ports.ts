// Which TCP ports processes listen on.
import { readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { orElse } from './or-else.js';
import { runProgram } from './process-run.js';
import { descendantsOf, listProcesses } from './process-tree.js';

/** A row of /proc/net/tcp in the state LISTEN, with its port in hexadecimal and its inode. */
const LISTENING = /^ *\d+: \w+:(\w{4}) \S+ 0A(?: +\S+){5} +(\d+)/gm;

/** Set for a command that was not started as a server, such as a debugger, whose port accepts code. */
export const PRIVATE_PORTS_VARIABLE = 'TENON_UNPUBLISHED_PORTS';

/** On Linux, the port of every listening socket in that process's network, by its inode. */
function listeningSockets(pid: number): Map<string, number> {
  const table = ['tcp', 'tcp6']
    .map((name) => orElse('', () => readFileSync(`/proc/${pid}/net/${name}`, 'latin1')))
    .join('');
  const rows = [...table.matchAll(LISTENING)];
  return new Map(rows.map(([, port = '', inode = '']) => [inode, Number.parseInt(port, 16)]));
}

/** On Linux, the ports in the network of a sandbox's first process, except for private ones. */
export function serverPorts(first: number): number[] {
  const isPrivate = (pid: number) =>
    orElse('', () => readFileSync(`/proc/${pid}/environ`, 'latin1'))
      .split('\0')
      .includes(`${PRIVATE_PORTS_VARIABLE}=1`);
  const sockets = listeningSockets(first);
  const pids = descendantsOf(first).map(({ pid }) => pid);
  for (const inode of pids.filter(isPrivate).flatMap(socketsOf)) sockets.delete(inode);
  return [...sockets.values()];
}

/** The ports that the process group, and on Linux the session, of `leader` listens on. */
export async function portsOfGroup(leader: number): Promise<number[]> {
  if (process.platform !== 'linux') return portsFromLsof(leader);
  const sockets = listeningSockets(process.pid);
  const members = listProcesses().filter(({ session }) => session === leader);
  const inodes = members.flatMap(({ pid }) => socketsOf(pid));
  return [...new Set(inodes.flatMap((it) => sockets.get(it) ?? []))];
}

/** The inodes of the sockets that a process holds. */
function socketsOf(pid: number): string[] {
  return orElse([], () => readdirSync(`/proc/${pid}/fd`)).flatMap((descriptor) => {
    const target = orElse('', () => readlinkSync(`/proc/${pid}/fd/${descriptor}`));
    return /^socket:\[(\d+)\]$/.exec(target)?.[1] ?? [];
  });
}

async function portsFromLsof(leader: number): Promise<number[]> {
  const args = ['-a', '-g', String(leader), '-iTCP', '-sTCP:LISTEN', '-nP', '-Fn'];
  const options = { cwd: '/', env: {}, timeoutMs: 5_000, maxBytes: 100_000 };
  const result = await runProgram('/usr/sbin/lsof', args, options).catch(() => undefined);
  const rows = String(result?.stdout ?? '').matchAll(/^n.*:(\d+)$/gm);
  return [...new Set(Array.from(rows, ([, port]) => Number(port)))];
}
