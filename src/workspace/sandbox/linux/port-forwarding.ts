// Forwarding of TCP ports between a sandbox's loopback and this machine's. Both ends use this file.
import { connect, type Socket } from 'node:net';

/** The folder of Tenon's Unix sockets, as the sandbox sees it. Port N is forwarded to the socket `N`. */
export const SOCKETS = '/run/tenon/sockets';
/** The socket that carries the calls of `FORWARDING_METHODS`. */
export const CONTROL_SOCKET = 'control';
/** Below the ports that the kernel hands out, and no program's default. */
export const PROXY_PORT = 23_128;

/** The socket through which clients on this machine reach a port of the sandbox. */
export function publishedSocket(port: number): string {
  return `p${port}`;
}

/** Connects to a server on either address of loopback. */
export function connectToLoopback(port: number): Socket {
  const addresses = [
    { address: '127.0.0.1', family: 4 },
    { address: '::1', family: 6 },
  ];
  return connect({
    port,
    host: 'localhost',
    allowHalfOpen: true,
    autoSelectFamily: true,
    lookup: (_host, _options, found) => process.nextTick(found, null, addresses),
  });
}

/** Passes what each receives to the other, until both have ended or one fails. */
export function splice(a: Socket, b: Socket): void {
  a.on('error', () => b.destroy()).pipe(b);
  b.on('error', () => a.destroy()).pipe(a);
  a.on('close', () => b.destroySoon());
  b.on('close', () => a.destroySoon());
}
