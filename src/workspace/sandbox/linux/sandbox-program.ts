// The start of every program in a sandbox, with the sandbox's end of port forwarding. The sandbox's
// network has only loopback, so all other connections go through here.
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { connect, createServer, type Server, type Socket } from 'node:net';
import { join } from 'node:path';
import { onAbort } from '../../../core/abort.js';
import { RpcServer } from '../../../rpc/server.js';
import { streamChannel } from '../../../rpc/stream-channel.js';
import {
  CONTROL_SOCKET,
  connectToLoopback,
  PROXY_PORT,
  publishedSocket,
  SOCKETS,
  splice,
} from './port-forwarding.js';
import type { FORWARDING_METHODS } from './port-forwarding-methods.js';

/** Every program in a sandbox calls this first. Resolves once the proxy can be reached. */
export async function initSandboxProgram(): Promise<void> {
  // With another title, a command's `pkill node` does not kill this process.
  process.title = 'tenon-sandbox';
  // Otherwise this signal would open Node's debugger to every command.
  process.on('SIGUSR1', () => {});
  process.stdin.on('close', () => process.exit());
  // `tenon web` runs the same program where there is no sandbox.
  if (!existsSync(SOCKETS)) return;
  serveForwardingCalls();
  await once(forwardPort(PROXY_PORT), 'listening');
}

function connectToTenon(name: string | number): Socket {
  return connect({ path: join(SOCKETS, String(name)), allowHalfOpen: true });
}

function forwardPort(port: number): Server {
  const forward = (client: Socket) => splice(client, connectToTenon(port));
  return createServer({ allowHalfOpen: true, noDelay: true }, forward).listen(port, '127.0.0.1');
}

function serveForwardingCalls(): void {
  const control = connectToTenon(CONTROL_SOCKET);
  new RpcServer<typeof FORWARDING_METHODS>(streamChannel(control, control), 'trusted', {
    async connect(port) {
      const tenon = connectToTenon(publishedSocket(port));
      splice(tenon, connectToLoopback(port));
      await once(tenon, 'connect');
    },
    async listen(port, { signal, notify }) {
      const server = forwardPort(port).on('listening', () => notify('listening', undefined));
      onAbort(signal, () => server.close());
      await once(server, 'close');
    },
  });
}
