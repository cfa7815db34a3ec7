import { ApiError } from '../../api/api-error.js';
import type { TenonClient } from '../../api/client.js';
import { RELAY_PROTOCOL, relayEvent, VERSION_MISMATCH } from '../../api/relay.js';
import { messageOf, TenonError } from '../../core/errors.js';
import { Mutex } from '../../core/mutex.js';
import { type Channel, callIdOf, type RpcMessage } from '../../rpc/channel.js';

/** Results are kept after they are sent, since the server may end before it has stored one. */
const KEPT_RESULTS = { count: 100, characters: 32_000_000 };
const MAX_OUTPUT = 64_000;

interface Call {
  id: string;
  /** Keeps the call's POST requests in order. */
  posts: Mutex;
  unsentOutput: string;
  /** The questions that wait for an answer, by id. */
  questions: Map<string, RpcMessage>;
  /** Its result or failure, once it has ended. */
  response?: RpcMessage;
}

/**
 * A client's RPC channel to a hybrid thread, over HTTP. The server repeats its pending requests on each
 * connection and after a restart. A repeat never reaches the handlers: it gets the call's kept result,
 * or its open questions again.
 */
export class RelayChannel implements Channel {
  readonly #client: TenonClient;
  readonly #threadId: string;
  readonly #clientId: string;
  readonly #calls = new Map<string, Call>();
  /** The size of each result that is kept, by its call's id, oldest first. */
  readonly #kept = new Map<string, number>();
  readonly #closing = new AbortController();
  #deliver: (message: RpcMessage) => void = () => undefined;

  constructor(client: TenonClient, threadId: string, clientId: string) {
    this.#client = client;
    this.#threadId = threadId;
    this.#clientId = clientId;
  }

  get runningCalls(): string[] {
    return [...this.#calls.values()].filter((it) => !it.response).map((it) => it.id);
  }

  listen(deliver: (message: RpcMessage) => void): void {
    this.#deliver = deliver;
  }

  /** Receives until `close`, across reconnects. `onListed` gets the calls that the server still waits for. */
  follow(onListed: (ids: string[], openRunId: string | undefined) => void): Promise<void> {
    const query = { client: this.#clientId, protocol: RELAY_PROTOCOL };
    const onData = (data: unknown): void => {
      const event = relayEvent.safeParse(data).data;
      // A server from before there were protocol versions accepts any client.
      if (!event) throw new TenonError('usage', VERSION_MISMATCH);
      if (event.type === 'requests.listed') onListed(event.ids, event.openRunId);
      else this.#receive(event);
    };
    return this.#client.connection.follow(
      'relay',
      () => ({ params: { id: this.#threadId }, query }),
      { signal: this.#closing.signal, onOpen() {}, onData },
    );
  }

  send(message: RpcMessage): void {
    const call = this.#calls.get(callIdOf(message));
    if (!call) return;
    switch (message.type) {
      case 'notification':
        if (message.method === 'output') this.#postOutput(call, String(message.params));
        else void this.#post(call, message);
        break;
      case 'request':
        call.questions.set(message.id, message);
        void this.#post(call, message);
        break;
      case 'result':
      case 'failure':
        call.response = message;
        void this.#post(call, message).then(() => this.#keepResult(call));
    }
  }

  close(): void {
    this.#closing.abort();
  }

  #receive(message: RpcMessage): void {
    if (message.type === 'request') {
      this.#receiveRequest(message);
      return;
    }
    if (message.type !== 'notification')
      for (const { questions } of this.#calls.values()) questions.delete(message.id);
    this.#deliver(message);
  }

  #receiveRequest(request: Extract<RpcMessage, { type: 'request' }>): void {
    const id = request.call;
    const known = this.#calls.get(id);
    if (known) {
      const unheard = known.response ? [known.response] : known.questions.values();
      for (const message of unheard) void this.#post(known, message);
      return;
    }
    this.#calls.set(id, { id, posts: new Mutex(), unsentOutput: '', questions: new Map() });
    this.#deliver({ ...request, id });
  }

  /** Output that arrives while a POST is under way is joined, and goes with the next POST. */
  #postOutput(call: Call, text: string): void {
    const isQueued = call.unsentOutput !== '';
    call.unsentOutput = (call.unsentOutput + text).slice(-MAX_OUTPUT);
    if (isQueued) return;
    void call.posts.runExclusive(async () => {
      const params = call.unsentOutput;
      call.unsentOutput = '';
      const output = { type: 'notification', call: call.id, method: 'output', params } as const;
      await this.#request(output, false).catch(() => undefined);
    });
  }

  /** A message that is lost is sent again when the server repeats its request. */
  #post({ id, posts }: Call, message: RpcMessage): Promise<void> {
    const reportRefusal = async (error: unknown): Promise<void> => {
      const isRefused = error instanceof ApiError && [400, 413].includes(error.status);
      if (!isRefused || message.type === 'failure') return;
      const text = `The server refused the result: ${messageOf(error)}`;
      await this.#request({ type: 'failure', id, code: 'failed', message: text }, true);
    };
    return posts
      .runExclusive(() => this.#request(message, true).catch(reportRefusal))
      .catch(() => undefined);
  }

  #request(body: RpcMessage, isRepeatable: boolean): Promise<void> {
    return this.#client.request('report', {
      params: { id: this.#threadId, callId: callIdOf(body) },
      query: { client: this.#clientId },
      body,
      signal: this.#closing.signal,
      isRepeatable,
    });
  }

  #keepResult({ id, response }: Call): void {
    this.#kept.set(id, JSON.stringify(response).length);
    let total = [...this.#kept.values()].reduce((sum, size) => sum + size, 0);
    for (const [old, size] of this.#kept) {
      const fits = this.#kept.size <= KEPT_RESULTS.count && total <= KEPT_RESULTS.characters;
      if (fits || old === id) break;
      total -= size;
      this.#kept.delete(old);
      this.#calls.delete(old);
    }
  }
}
