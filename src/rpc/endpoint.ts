import { type BirpcReturn, createBirpc } from 'birpc';
import { codeOf, messageOf, TenonError } from '../core/errors.js';
import { type Channel, ChannelClosed, isErrorCode, type RpcMessage } from './channel.js';

export type Incoming = Extract<RpcMessage, { type: 'request' | 'notification' }>;

/** The one function that each side offers to birpc. */
type Functions = { handle(message: Incoming): Promise<unknown> };

/** The shape in which birpc posts and expects messages. */
type BirpcMessage =
  | { t: 'q'; i?: string; m: 'handle'; a: [Incoming] }
  | { t: 's'; i: string; r?: unknown; e?: unknown };

/**
 * One end of a channel: sends requests and waits for their results, and answers the peer's requests.
 * birpc's random ids stay in this process. The ids on the wire are the caller's, so that a caller that
 * has restarted can ask for the same call again.
 */
export class Endpoint {
  /** Resolves with the reason when the channel has closed. */
  readonly closed: Promise<Error>;
  readonly #channel: Channel;
  readonly #birpc: BirpcReturn<Functions, Functions, false>;
  /** birpc's id for each pending request, by its id on the wire. */
  readonly #pending = new Map<string, string>();
  #toBirpc: (message: BirpcMessage) => void = () => undefined;
  #onClosed: (reason: Error) => void = () => undefined;
  #closeReason: Error | undefined;

  /** A request that `accepts` turns down gets no response at all. */
  constructor(
    channel: Channel,
    handle: Functions['handle'],
    accepts: (message: Incoming) => boolean = () => true,
  ) {
    this.#channel = channel;
    this.closed = new Promise((resolve) => {
      this.#onClosed = resolve;
    });
    // birpc takes a falsy exception for a success.
    const rethrow = (error: unknown) => Promise.reject(error || new Error(messageOf(error)));
    this.#birpc = createBirpc<Functions, Functions, false>(
      { handle: (message) => handle(message).catch(rethrow) },
      {
        post: (message: BirpcMessage) => this.#post(message),
        on: (listener) => {
          this.#toBirpc = listener;
        },
        proxify: false,
        timeout: -1,
        // With a method, it is a result that could not be sent, and birpc sends the error instead.
        onGeneralError: (_error, method) => method !== undefined,
      },
    );
    channel.listen(
      (message) => {
        if (this.#closeReason || ('method' in message && !accepts(message))) return;
        this.#receive(message);
      },
      (reason) => this.close(reason),
    );
  }

  async request(message: Extract<Incoming, { type: 'request' }>): Promise<unknown> {
    if (this.#closeReason) throw this.#closeReason;
    try {
      return await this.#birpc.$call('handle', message);
    } finally {
      this.#pending.delete(message.id);
    }
  }

  /** A notification that cannot be sent is dropped. */
  notify(call: string, method: string, params?: unknown): void {
    this.#birpc
      .$callEvent('handle', { type: 'notification', call, method, params })
      .catch(() => undefined);
  }

  /** Rejects a pending request without waiting for the peer. */
  abandon(id: string, reason: unknown): void {
    this.#settle(id, { e: reason || new Error('The call was cancelled.') });
  }

  close(reason: Error = new ChannelClosed()): void {
    if (this.#closeReason) return;
    this.#closeReason = reason;
    this.#birpc.$rejectPendingCalls(({ reject }) => reject(reason));
    this.#birpc.$close();
    this.#channel.close();
    this.#onClosed(reason);
  }

  #post(message: BirpcMessage): void {
    if (this.#closeReason) return;
    if (message.t === 'q') {
      const [outgoing] = message.a;
      if (outgoing.type === 'request' && message.i) this.#pending.set(outgoing.id, message.i);
      this.#channel.send(outgoing);
      return;
    }
    const { i: id, r: value, e: error } = message;
    this.#channel.send(
      error
        ? { type: 'failure', id, code: codeOf(error), message: messageOf(error) }
        : { type: 'result', id, value },
    );
  }

  #receive(message: RpcMessage): void {
    switch (message.type) {
      case 'request':
        this.#toBirpc({ t: 'q', i: message.id, m: 'handle', a: [message] });
        break;
      case 'notification':
        this.#toBirpc({ t: 'q', m: 'handle', a: [message] });
        break;
      case 'result':
        this.#settle(message.id, { r: message.value });
        break;
      case 'failure': {
        const code = isErrorCode(message.code) ? message.code : 'failed';
        this.#settle(message.id, { e: new TenonError(code, message.message) });
      }
    }
  }

  #settle(id: string, outcome: { r: unknown } | { e: unknown }): void {
    const i = this.#pending.get(id);
    if (i !== undefined) this.#toBirpc({ t: 's', i, ...outcome });
  }
}
