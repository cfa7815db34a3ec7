// Typed calls to another process or machine. One table describes a protocol for both sides:
//
//   const METHODS = {
//     run: {
//       params: z.object({ command: z.string() }),
//       result: z.number(),
//       notifications: { output: z.string() },
//       questions: { confirm: { params: z.string(), result: z.boolean() } },
//     },
//   } satisfies Methods;
//
//   // In the child. `signal` aborts when the caller cancels, or when the channel closes.
//   new RpcServer(streamChannel(process.stdin, process.stdout), METHODS, {
//     async run({ command }, { signal, notify, ask }) {
//       notify('output', 'Starting\n');
//       return (await ask('confirm', command)) ? 0 : 1;
//     },
//   });
//
//   // In the parent, which validates every result, notification and question with the table.
//   const client = new RpcClient(streamChannel(child.stdout, child.stdin), METHODS);
//   const code = await client.call('run', { command: 'ls' }, {
//     signal,
//     on: { output: (text) => console.log(text), confirm: async () => true },
//   });
import { LONGEST_TIMER_MS, onAbort } from '../core/abort.js';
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

type Listeners<M> = {
  [Name in keyof NotificationsOf<M>]?: (params: NotificationsOf<M>[Name]) => void;
} & {
  [Name in keyof QuestionsOf<M>]?: (
    params: ParamsOf<QuestionsOf<M>[Name]>,
  ) => Promise<ResultOf<QuestionsOf<M>[Name]>>;
};

export interface CallOptions<M> {
  /** Cancels the call: the handler's signal aborts, and the call rejects with this one's reason. */
  signal?: AbortSignal;
  /** How long a cancelled call may still deliver notifications and its result. By default, 0. */
  graceMs?: number | (() => number);
  /** Listeners for the method's notifications and questions. */
  on?: Listeners<M>;
  /** By default a random id. No two pending calls may share one. */
  id?: string;
}

interface PendingCall {
  method: Method;
  listeners: Record<string, ((params: never) => unknown) | undefined>;
}

/** The calling side. It sets no deadline of its own: pass a `signal`, or close it. */
export class RpcClient<Table extends Methods> {
  readonly #methods: Table;
  readonly #endpoint: Endpoint;
  readonly #calls = new Map<string, PendingCall>();

  constructor(channel: Channel, methods: Table) {
    this.#methods = methods;
    this.#endpoint = new Endpoint(
      channel,
      (message) => this.#callBack(message),
      ({ call }) => this.#calls.has(call),
    );
  }

  /** Resolves with the reason when the channel has closed, from either side. */
  get closed(): Promise<Error> {
    return this.#endpoint.closed;
  }

  /** A handler's exception arrives as a `TenonError` with the same code and message. */
  async call<Name extends keyof Table & string>(
    name: Name,
    params: ParamsOf<Table[Name]>,
    { signal, graceMs = 0, on, id = newId() }: CallOptions<Table[Name]> = {},
  ): Promise<ResultOf<Table[Name]>> {
    signal?.throwIfAborted();
    if (this.#calls.has(id)) throw new TenonError('failed', `The call ${id} is already under way.`);
    const method = this.#methods[name] as Method;
    this.#calls.set(id, { method, listeners: on ?? {} });
    const result = this.#endpoint.request({ type: 'request', id, call: id, method: name, params });
    let timer: ReturnType<typeof setTimeout> | undefined;
    const stopListening = onAbort(signal, () => {
      const abandon = () => this.#endpoint.abandon(id, signal?.reason);
      const ms = typeof graceMs === 'function' ? graceMs() : graceMs;
      if (ms === 0) abandon();
      else timer = setTimeout(abandon, Math.min(ms, LONGEST_TIMER_MS));
      this.#endpoint.notify(id, CANCEL);
    });
    try {
      const value = validate(`The result of ${name}`, method.result, await result);
      return value as ResultOf<Table[Name]>;
    } finally {
      clearTimeout(timer);
      stopListening();
      this.#calls.delete(id);
    }
  }

  /** Closes the channel. Pending and later calls reject with `reason`, by default `ChannelClosed`. */
  close(reason?: Error): void {
    this.#endpoint.close(reason);
  }

  async #callBack(message: Incoming): Promise<unknown> {
    const call = this.#calls.get(message.call);
    if (!call) throw new TenonError('stopped', 'The call has ended.');
    const params = this.#paramsOf(message, call.method);
    const listener = ownEntry(call.listeners, message.method);
    if (!listener) throw new TenonError('failed', `The caller cannot answer ${message.method}.`);
    return listener(params as never);
  }

  /** A notification or question that does not fit the table fails its whole call. */
  #paramsOf({ type, call, method: name, params }: Incoming, method: Method): unknown {
    const schema =
      type === 'request'
        ? ownEntry(method.questions, name)?.params
        : ownEntry(method.notifications, name);
    try {
      if (!schema) throw new TenonError('failed', `The call got an unknown ${type}.`);
      return validate(`The ${type} ${name}`, schema, params);
    } catch (error) {
      this.#endpoint.abandon(call, error);
      this.#endpoint.notify(call, CANCEL);
      throw error;
    }
  }
}
