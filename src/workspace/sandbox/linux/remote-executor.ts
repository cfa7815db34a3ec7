import * as z from 'zod';
import type { Execution, ShellRequest } from '../../commands/executor.js';
import { type FromExecutor, receive, sender, type ToExecutor } from '../protocol.js';
import type { SandboxProcess } from './sandbox-process.js';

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

interface Running {
  onOutput: ShellRequest['onOutput'];
  started: Deferred<number | Error>;
  exited: Deferred<number>;
  ended: Deferred<void>;
}

/** Tenon's end of the line to the executor inside a sandbox. */
export class RemoteExecutor {
  readonly #ready = defer<boolean>();
  readonly #running = new Map<number, Running>();
  readonly #send: (message: ToExecutor) => void;
  #requests = 0;

  constructor(private readonly sandbox: SandboxProcess) {
    this.#send = sender(sandbox.toProgram);
    receive(sandbox.fromProgram, (message) => this.#handle(messageSchema.parse(message)));
    sandbox.fromProgram.on('close', sandbox.stop);
    sandbox.gone.then(() => {
      this.#ready.resolve(false);
      this.tell('The sandbox ended, and this command with it. The next command gets a new one.');
      for (const id of this.#running.keys()) this.#end(id);
    });
  }

  /** False if the sandbox ends instead. */
  get isReady(): Promise<boolean> {
    return this.#ready.promise;
  }

  get hasCommands(): boolean {
    return this.#running.size > 0;
  }

  async run({ onOutput, command, cwd, env }: ShellRequest): Promise<Execution> {
    const id = ++this.#requests;
    const running: Running = { onOutput, started: defer(), exited: defer(), ended: defer() };
    this.#running.set(id, running);
    this.#send({ type: 'run', id, command, cwd, env });
    this.sandbox.fromProgram.ref();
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
      this.#ready.resolve(true);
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
    this.#running.delete(id);
    running.started.resolve(new Error('The sandbox ended as the command began. Try it again.'));
    running.exited.resolve(KILLED);
    running.ended.resolve();
    // Only a command may keep Tenon alive.
    if (!this.hasCommands) this.sandbox.fromProgram.unref();
  }

  /** Ending the sandbox settles every promise. */
  #reply<T>(reply: Promise<T>): Promise<T> {
    const timer = setTimeout(this.sandbox.stop, REPLY_MS);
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
