// The sandbox's end of the relay. Its network has only loopback, so all else goes through here.
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { connect, createServer, type Server, type Socket } from 'node:net';
import { join } from 'node:path';
import { connectToLoopback, ORDER, ORDERS, PROXY_PORT, SOCKETS, splice } from './relay.js';

/** How the program of every sandbox begins. Resolves once the proxy can be reached. */
export async function serveInside(): Promise<void> {
  // Out of the way of `pkill node`.
  process.title = 'tenon-sandbox';
  // Otherwise this signal would open Node's debugger to every command.
  process.on('SIGUSR1', () => {});
  process.stdin.on('close', () => process.exit());
  // `tenon web` runs the same program where there is no sandbox.
  if (!existsSync(SOCKETS)) return;
  awaitOrder();
  await once(relayPort(PROXY_PORT), 'listening');
}

function connectToTenon(name: string | number): Socket {
  return connect({ path: join(SOCKETS, String(name)), allowHalfOpen: true });
}

function relayPort(port: number): Server {
  const relay = (client: Socket) => splice(client, connectToTenon(port));
  return createServer({ allowHalfOpen: true, noDelay: true }, relay).listen(port, '127.0.0.1');
}

function awaitOrder(): void {
  const connection = connectToTenon(ORDERS).on('error', () => {});
  connection.once('readable', () => {
    const order: Buffer | null = connection.read(ORDER.bytes);
    if (!order) return;
    awaitOrder();
    const port = order.readUInt16BE(1);
    if (order[0] === ORDER.connect) return splice(connection, connectToLoopback(port));
    // It listens for as long as the connection is open. A byte tells Tenon that it has begun.
    const server = relayPort(port)
      .on('listening', () => connection.write('.'))
      .on('error', () => connection.destroy());
    connection.on('end', () => server.close(() => connection.destroy())).resume();
  });
}
