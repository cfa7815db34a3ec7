// Which TCP ports processes listen on.
import { readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { orElse } from './or-else.js';
import { runProgram } from './process-run.js';
import { listProcesses } from './process-tree.js';

/** A row of /proc/net/tcp in the state LISTEN, with its port in hexadecimal and its inode. */
const LISTENING = /^ *\d+: \w+:(\w{4}) \S+ 0A(?: +\S+){5} +(\d+)/gm;

/** On Linux, the port of every listening socket in that process's network, by its inode. */
export function listeningSockets(pid: number): Map<string, number> {
  const table = ['tcp', 'tcp6']
    .map((name) => orElse('', () => readFileSync(`/proc/${pid}/net/${name}`, 'latin1')))
    .join('');
  const rows = [...table.matchAll(LISTENING)];
  return new Map(rows.map(([, port = '', inode = '']) => [inode, Number.parseInt(port, 16)]));
}

/** The ports that the process group, and on Linux the session, of `leader` listens on. */
export async function portsOfGroup(leader: number): Promise<number[]> {
  if (process.platform !== 'linux') return portsFromLsof(leader);
  const sockets = listeningSockets(process.pid);
  const members = listProcesses().filter(({ session }) => session === leader);
  const ports = members.flatMap(({ pid }) =>
    orElse([], () => readdirSync(`/proc/${pid}/fd`)).flatMap((descriptor) => {
      const target = orElse('', () => readlinkSync(`/proc/${pid}/fd/${descriptor}`));
      return sockets.get(/^socket:\[(\d+)\]$/.exec(target)?.[1] ?? '') ?? [];
    }),
  );
  return [...new Set(ports)];
}

async function portsFromLsof(leader: number): Promise<number[]> {
  const args = ['-a', '-g', String(leader), '-iTCP', '-sTCP:LISTEN', '-nP', '-Fn'];
  const options = { cwd: '/', env: {}, timeoutMs: 5_000, maxBytes: 100_000 };
  const result = await runProgram('/usr/sbin/lsof', args, options).catch(() => undefined);
  const rows = String(result?.stdout ?? '').matchAll(/^n.*:(\d+)$/gm);
  return [...new Set(Array.from(rows, ([, port]) => Number(port)))];
}
