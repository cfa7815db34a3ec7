import * as z from 'zod';
import type { Execution, Executor } from '../commands/executor.js';
import type { Helper } from './helper-process.js';
import { type FromExecutor, receive, sender, type ToExecutor } from './protocol.js';

const KILLED = 137;
/** An executor that takes longer than this to start or stop a command is stuck. */
const REPLY_MS = 15_000;

const id = z.number();
/** Commands can tamper with the executor, so nothing that it says is taken on trust. */
const messageSchema: z.ZodType<FromExecutor> = z.discriminatedUnion('type', [
  z.object({ type: z.literal('ready') }),
  z.object({ type: z.literal('started'), id, group: z.number() }),
  z.object({ type: z.literal('failed'), id, reason: z.string() }),
  z.object({ type: z.literal('output'), id, text: z.string() }),
  z.object({ type: z.literal('exited'), id, code: z.number() }),
  z.object({ type: z.literal('ended'), id }),
]);

type Request = Parameters<Executor>[0];

interface Running {
  onOutput: Request['onOutput'];
  started: Deferred<number | Error>;
  exited: Deferred<number>;
  ended: Deferred<void>;
}

interface Observer {
  onReady(): void;
  /** A command's shell or last child is over, and its caller is about to hear of it. */
  onFinishing(): void;
  onBusy(isBusy: boolean): void;
}

/** Tenon's end of the line to the executor inside a sandbox. */
export class RemoteExecutor {
  readonly #running = new Map<number, Running>();
  readonly #send: (message: ToExecutor) => void;
  #requests = 0;

  constructor(
    private readonly helper: Helper,
    private readonly observer: Observer,
  ) {
    this.#send = sender(helper.toExecutor);
    receive(helper.fromExecutor, (message) => this.#handle(messageSchema.parse(message)));
    helper.fromExecutor.on('close', helper.stop);
    helper.gone.then(() => {
      this.tell('The sandbox ended, and this command with it. The next command gets a new one.');
      for (const id of this.#running.keys()) this.#end(id);
    });
  }

  async run({ onOutput, command, cwd, env }: Request): Promise<Execution> {
    const id = ++this.#requests;
    const running: Running = { onOutput, started: defer(), exited: defer(), ended: defer() };
    this.#running.set(id, running);
    if (this.#running.size === 1) this.observer.onBusy(true);
    this.#send({ type: 'run', id, command, cwd, env });
    const group = await this.#reply(running.started.promise);
    if (group instanceof Error) throw group;
    const ended = running.ended.promise;
    const stop = () => {
      if (this.#running.has(id)) this.#send({ type: 'stop', id });
      return this.#reply(ended);
    };
    return { id: group, exited: running.exited.promise, ended, stop };
  }

  /** Adds a line to the output of every running command. */
  tell(text: string): void {
    for (const { onOutput } of this.#running.values()) onOutput(`\n[sandbox] ${text}\n`);
  }

  #handle(message: FromExecutor): void {
    if (message.type === 'ready') {
      this.observer.onReady();
      return;
    }
    const running = this.#running.get(message.id);
    switch (message.type) {
      case 'started':
        running?.started.resolve(message.group);
        break;
      case 'output':
        running?.onOutput(message.text);
        break;
      case 'exited':
        this.observer.onFinishing();
        running?.exited.resolve(message.code);
        break;
      case 'failed':
        running?.started.resolve(new Error(message.reason));
        this.#end(message.id);
        break;
      case 'ended':
        this.#end(message.id);
    }
  }

  #end(id: number): void {
    const running = this.#running.get(id);
    if (!running) return;
    this.observer.onFinishing();
    this.#running.delete(id);
    running.started.resolve(new Error('The sandbox ended as the command began. Try it again.'));
    running.exited.resolve(KILLED);
    running.ended.resolve();
    if (this.#running.size === 0) this.observer.onBusy(false);
  }

  /** Ending the sandbox settles every promise. */
  #reply<T>(reply: Promise<T>): Promise<T> {
    const timer = setTimeout(this.helper.stop, REPLY_MS);
    return reply.finally(() => clearTimeout(timer));
  }
}

interface Deferred<T> {
  promise: Promise<T>;
  resolve(value: T): void;
}

function defer<T>(): Deferred<T> {
  let resolve: Deferred<T>['resolve'] = () => {};
  const promise = new Promise<T>((settle) => {
    resolve = settle;
  });
  return { promise, resolve };
}
