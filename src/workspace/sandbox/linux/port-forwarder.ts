import { once } from 'node:events';
import { type AddressInfo, createServer, type Server, type Socket } from 'node:net';
import { join } from 'node:path';
import { onAbort, withDeadline, within } from '../../../core/abort.js';
import { Mutex } from '../../../core/mutex.js';
import { RpcClient } from '../../../rpc/client.js';
import { streamChannel } from '../../../rpc/stream-channel.js';
import {
  CONTROL_SOCKET,
  connectToLoopback,
  PROXY_PORT,
  publishedSocket,
  splice,
} from './port-forwarding.js';
import { FORWARDING_METHODS } from './port-forwarding-methods.js';

const MAX_CONNECTIONS = 1_000;
const MAX_PUBLISHED = 32;
const REPLY_MS = 2_000;
/** Long enough for a sandbox that a file tool has paused. */
const CONNECT_MS = 30_000;

interface PublishedPort {
  /** The port on this machine. */
  port: number;
  close(): void;
}

/**
 * Tenon's end of port forwarding. Connections are always opened by the sandbox: if Tenon connected to a
 * path that the sandbox made, that path could be a link to any socket of this machine. Nothing here
 * keeps the process alive.
 */
export class PortForwarder {
  readonly #folder: string;
  readonly #servers: Server[];
  readonly #client: Promise<RpcClient<typeof FORWARDING_METHODS>>;
  readonly #sockets = new Set<Socket>();
  readonly #published = new Map<number, PublishedPort>();
  readonly #admitted = new Map<number, AbortController>();
  readonly #queue = new Mutex();

  /** `folder` is the one that the sandbox sees as `SOCKETS`. */
  constructor(folder: string, toProxy: (socket: Socket) => void) {
    this.#folder = folder;
    this.#servers = [this.#listenAt(PROXY_PORT, toProxy)];
    this.#client = new Promise((resolve) => {
      // The sandbox's program connects before any command runs, and nothing may connect after it.
      const control = this.#listenAt(CONTROL_SOCKET, (socket) => {
        control.close();
        resolve(new RpcClient(streamChannel(socket, socket), FORWARDING_METHODS));
      });
      this.#servers.push(control);
    });
  }

  /** Opens exactly these ports of the sandbox on this machine. Returns the local port of each. */
  publish(listening: readonly number[]): Promise<Map<number, number>> {
    return this.#queue.runExclusive(async () => {
      const ports = listening.filter((port) => port !== PROXY_PORT && !this.#admitted.has(port));
      for (const [port, published] of this.#published) {
        if (!ports.includes(port) && this.#published.delete(port)) published.close();
      }
      for (const port of ports) {
        if (this.#published.has(port) || this.#published.size >= MAX_PUBLISHED) continue;
        this.#published.set(port, await this.#publish(port, port).catch(() => this.#publish(port)));
      }
      return new Map([...this.#published].map(([inside, { port }]) => [inside, port]));
    });
  }

  /** Opens exactly these ports of this machine in the sandbox. */
  admit(ports: readonly number[]): Promise<void> {
    return this.#queue.runExclusive(async () => {
      for (const [port, controller] of this.#admitted) {
        if (!ports.includes(port) && this.#admitted.delete(port)) controller.abort();
      }
      for (const port of ports) {
        if (!this.#admitted.has(port)) await within(this.#admit(port), REPLY_MS);
      }
    });
  }

  close(): void {
    for (const server of this.#servers) server.close();
    for (const socket of this.#sockets) socket.destroy();
    void this.publish([]);
    void this.admit([]);
  }

  /** Without `localPort`, any free port is used. */
  async #publish(port: number, localPort = 0): Promise<PublishedPort> {
    // One client at a time, because a Unix socket refuses connections once its backlog is full.
    const clients = new Mutex();
    const outer = this.#server((client) => {
      clients.runExclusive(() => this.#forward(client, port, inner)).catch(() => client.destroy());
    });
    await once(outer.listen(localPort, '127.0.0.1'), 'listening');
    const inner = this.#listenAt(publishedSocket(port), () => {});
    function close(): void {
      for (const server of [outer, inner]) server.close();
    }
    return { port: (outer.address() as AddressInfo).port, close };
  }

  /** Has the sandbox connect its `port` to `inner`, and joins that connection with `client`. */
  async #forward(client: Socket, port: number, inner: Server): Promise<void> {
    const rpc = await this.#client;
    const deadline = { ms: CONNECT_MS, reason: 'The sandbox did not connect.' };
    const [[connection]] = await withDeadline(deadline, (signal) =>
      Promise.all([once(inner, 'connection', { signal }), rpc.call('connect', port, { signal })]),
    );
    if (client.destroyed) connection.destroy();
    else splice(client, connection);
  }

  /** Resolves when the sandbox listens on the port, or has failed to. */
  async #admit(port: number): Promise<void> {
    const controller = new AbortController();
    const { signal } = controller;
    this.#admitted.set(port, controller);
    const server = this.#listenAt(port, (it) => splice(it, connectToLoopback(port).unref()));
    onAbort(signal, () => server.close());
    const client = await this.#client;
    await new Promise((resolve) => {
      client.call('listen', port, { signal, on: { listening: resolve } }).then(resolve, resolve);
    });
  }

  #listenAt(name: string | number, onConnection: (socket: Socket) => void): Server {
    return this.#server(onConnection).listen(join(this.#folder, String(name)));
  }

  #server(onConnection: (socket: Socket) => void): Server {
    const server = createServer({ allowHalfOpen: true, noDelay: true }, (socket) => {
      this.#sockets.add(socket.unref());
      onConnection(socket.on('error', () => {}).on('close', () => this.#sockets.delete(socket)));
    });
    server.maxConnections = MAX_CONNECTIONS;
    return server.on('error', () => {}).unref();
  }
}
