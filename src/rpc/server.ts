// The side of a channel that handles calls. client.ts has an example of both sides.
import { onAbort } from '../core/abort.js';
import { TenonError } from '../core/errors.js';
import { newId } from '../core/ids.js';
import { CANCEL, type Channel } from './channel.js';
import { Endpoint, type Incoming } from './endpoint.js';
import {
  type Method,
  type Methods,
  type NotificationsOf,
  ownEntry,
  type ParamsOf,
  type QuestionsOf,
  type ResultOf,
  validate,
} from './methods.js';

export interface CallContext<M> {
  id: string;
  /** Aborts when the caller cancels the call, or when the channel closes. */
  signal: AbortSignal;
  notify<Name extends keyof NotificationsOf<M> & string>(
    name: Name,
    params: NotificationsOf<M>[Name],
  ): void;
  /** Rejects when `signal` aborts. */
  ask<Name extends keyof QuestionsOf<M> & string>(
    name: Name,
    params: ParamsOf<QuestionsOf<M>[Name]>,
  ): Promise<ResultOf<QuestionsOf<M>[Name]>>;
}

export type Handlers<Table extends Methods> = {
  [Name in keyof Table]: (
    params: ParamsOf<Table[Name]>,
    context: CallContext<Table[Name]>,
  ) => ResultOf<Table[Name]> | Promise<ResultOf<Table[Name]>>;
};

const VERSION_HINT = 'The two sides may run different versions of Tenon.';

type AnyHandler = (params: unknown, context: object) => unknown;

export class RpcServer<Table extends Methods> {
  readonly #methods: Methods | undefined;
  readonly #handlers: Record<string, AnyHandler>;
  readonly #endpoint: Endpoint;
  readonly #running = new Map<string, { controller: AbortController; result: Promise<unknown> }>();

  /**
   * Params and answers are validated with `methods`. A program that trusts its caller and must not
   * load zod imports only the table's type: `new RpcServer<typeof METHODS>(channel, 'trusted', …)`.
   */
  constructor(channel: Channel, methods: Table | 'trusted', handlers: Handlers<Table>) {
    this.#methods = methods === 'trusted' ? undefined : methods;
    this.#handlers = handlers as Record<string, AnyHandler>;
    this.#endpoint = new Endpoint(channel, (message) => this.#handle(message));
    void this.closed.then((reason) => {
      for (const { controller } of this.#running.values()) controller.abort(reason);
    });
  }

  /** Resolves with the reason when the channel has closed, from either side. */
  get closed(): Promise<Error> {
    return this.#endpoint.closed;
  }

  /** Aborts a running handler's signal, as if its caller had cancelled. Its result is still sent. */
  cancel(id: string): void {
    this.#running.get(id)?.controller.abort();
  }

  /** Resolves when the handlers that are running have ended. */
  async idle(): Promise<void> {
    await Promise.allSettled([...this.#running.values()].map(({ result }) => result));
  }

  close(): void {
    this.#endpoint.close();
  }

  async #handle({ type, call: id, method: name, params }: Incoming): Promise<unknown> {
    if (type === 'notification') return name === CANCEL ? this.cancel(id) : undefined;
    const handler = ownEntry(this.#handlers, name);
    const method = ownEntry(this.#methods, name);
    if (!handler || (this.#methods && !method))
      throw new TenonError('usage', `There is no method ${name}. ${VERSION_HINT}`);
    if (this.#running.has(id)) throw new TenonError('usage', `The call ${id} is already running.`);
    const checked = method ? validate(`The request ${name}`, method.params, params) : params;
    const controller = new AbortController();
    const context = this.#contextOf(id, controller.signal, method);
    const result = (async () => handler(checked, context))();
    this.#running.set(id, { controller, result });
    return result.finally(() => this.#running.delete(id));
  }

  #contextOf(call: string, signal: AbortSignal, method: Method | undefined): object {
    const notify = (name: string, params: unknown) => this.#endpoint.notify(call, name, params);
    const ask = async (name: string, params: unknown): Promise<unknown> => {
      signal.throwIfAborted();
      const id = newId();
      const asked = this.#endpoint.request({ type: 'request', id, call, method: name, params });
      const stopListening = onAbort(signal, () => this.#endpoint.abandon(id, signal.reason));
      const answer = await asked.finally(stopListening);
      const schema = ownEntry(method?.questions, name)?.result;
      return schema ? validate(`The answer to ${name}`, schema, answer) : answer;
    };
    return { id: call, signal, notify, ask };
  }
}
