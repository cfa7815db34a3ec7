import { once } from 'node:events';
import { type AddressInfo, createServer, type Server, type Socket } from 'node:net';
import { join } from 'node:path';
import { within } from '../../../core/abort.js';
import { Turns } from '../../../core/turns.js';
import { connectToLoopback, ORDER, ORDERS, PROXY_PORT, splice } from './relay.js';

const MAX_CONNECTIONS = 1_000;
const MAX_PUBLISHED = 32;
const REPLY_MS = 2_000;

/**
 * Tenon's end of the relay. The sandbox always connects to Tenon: at a path of its own making it
 * could leave a link to any socket of this machine. Nothing here keeps the process alive.
 */
export class Relay {
  readonly #folder: string;
  readonly #servers: Server[];
  readonly #sockets = new Set<Socket>();
  readonly #spareConnections: Socket[] = [];
  readonly #waitingForSpare: ((connection: Socket) => void)[] = [];
  readonly #published = new Map<number, Server>();
  readonly #admitted = new Map<number, () => void>();
  readonly #turns = new Turns();

  /** `folder` is the one that the sandbox sees as `SOCKETS`. */
  constructor(folder: string, toProxy: (socket: Socket) => void) {
    this.#folder = folder;
    this.#servers = [
      this.#server(toProxy).listen(join(folder, String(PROXY_PORT))),
      this.#server((connection) => this.#receiveSpare(connection)).listen(join(folder, ORDERS)),
    ];
  }

  /** Opens just these ports of the sandbox on this machine. Gives the number that each got. */
  publish(listening: readonly number[]): Promise<Map<number, number>> {
    return this.#turns.take(async () => {
      const ports = listening.filter((port) => port !== PROXY_PORT && !this.#admitted.has(port));
      for (const [port, server] of this.#published) {
        if (!ports.includes(port) && this.#published.delete(port)) server.close();
      }
      for (const port of ports) {
        if (this.#published.has(port) || this.#published.size >= MAX_PUBLISHED) continue;
        this.#published.set(port, await this.#publish(port, port).catch(() => this.#publish(port)));
      }
      const numberOf = (server: Server) => (server.address() as AddressInfo).port;
      return new Map([...this.#published].map(([port, server]) => [port, numberOf(server)]));
    });
  }

  /** Opens just these ports of this machine in the sandbox. */
  admit(ports: readonly number[]): Promise<void> {
    return this.#turns.take(async () => {
      for (const [port, withdraw] of this.#admitted) {
        if (!ports.includes(port) && this.#admitted.delete(port)) withdraw();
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

  /** Without `as`, it takes any port that is free. */
  async #publish(port: number, as = 0): Promise<Server> {
    const server = this.#server(async (client) => {
      splice(client, await this.#order(ORDER.connect, port));
    });
    await once(server.listen(as, '127.0.0.1'), 'listening');
    return server;
  }

  async #admit(port: number): Promise<void> {
    const server = this.#server((client) => splice(client, connectToLoopback(port).unref()));
    server.listen(join(this.#folder, String(port)));
    const ordered = this.#order(ORDER.listen, port);
    this.#admitted.set(port, () => {
      server.close();
      void ordered.then((connection) => connection.destroy());
    });
    const connection = await ordered;
    await new Promise((resolve) => connection.once('data', resolve).once('end', resolve));
  }

  async #order(kind: number, port: number): Promise<Socket> {
    const connection =
      this.#spareConnections.shift() ??
      (await new Promise<Socket>((resolve) => this.#waitingForSpare.push(resolve)));
    connection.write(Buffer.of(kind, port >> 8, port & 0xff));
    return connection;
  }

  #receiveSpare(connection: Socket): void {
    const waiting = this.#waitingForSpare.shift();
    if (waiting) waiting(connection);
    else this.#spareConnections.push(connection);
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
