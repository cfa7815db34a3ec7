// What both ends of the relay between a sandbox's loopback and this machine's have in common.
import { connect, type Socket } from 'node:net';

/** Tenon's sockets, as the sandbox sees them. Each is named after the port that leads to it. */
export const SOCKETS = '/run/tenon/sockets';
/** The socket to which the sandbox keeps a spare connection, for Tenon's next order. */
export const ORDERS = 'orders';
/** Below the ports that the kernel hands out, and no program's default. */
export const PROXY_PORT = 23_128;

/** An order is a byte for its kind and two for a port. */
export const ORDER = { connect: 0, listen: 1, bytes: 3 };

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
