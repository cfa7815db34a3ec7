import { within } from '../../../core/abort.js';
import { ChannelClosed } from '../../../rpc/channel.js';
import { RpcClient } from '../../../rpc/client.js';
import { streamChannel } from '../../../rpc/stream-channel.js';
import type { Execution, Pty, ShellRequest } from '../../commands/executor.js';
import { sandboxNotice } from '../sandbox-interface.js';
import { EXECUTOR_METHODS } from './executor-methods.js';
import type { SandboxProcess } from './sandbox-process.js';

const KILLED = 137;
/** An executor that takes longer than this to start or stop a command is stuck. */
const REPLY_MS = 15_000;
const SANDBOX_ENDED =
  'The sandbox ended, and this command with it. The next command gets a new one.';

type Pipes = Pick<SandboxProcess, 'toProgram' | 'fromProgram' | 'stop'>;

/** Runs commands through the executor inside a sandbox. If it misbehaves, the sandbox is killed. */
export class RemoteExecutor {
  readonly #client: RpcClient<typeof EXECUTOR_METHODS>;
  readonly #running = new Set<Pick<ShellRequest, 'onOutput'>>();

  constructor(private readonly sandbox: Pipes) {
    const channel = streamChannel(sandbox.fromProgram, sandbox.toProgram);
    this.#client = new RpcClient(channel, EXECUTOR_METHODS);
    void this.#client.closed.then(sandbox.stop);
  }

  /** False if the sandbox ends instead. */
  whenReady(): Promise<boolean> {
    return this.#client.call('ready', undefined).then(
      () => true,
      () => false,
    );
  }

  get hasCommands(): boolean {
    return this.#running.size > 0;
  }

  async run({ onOutput, ...params }: ShellRequest): Promise<Execution> {
    const [started, exited] = [defer<number>(), defer<number>()];
    const stopping = new AbortController();
    const untrack = this.#track({ onOutput });
    const call = this.#client.call('run', params, {
      signal: stopping.signal,
      graceMs: REPLY_MS,
      on: { started: started.resolve, output: onOutput, exited: exited.resolve },
    });
    const id = await this.#groupOf(started.promise, call).catch((error: unknown) => {
      untrack();
      throw error;
    });
    const ended = call
      .catch(async () => {
        // The executor has died, sent something invalid, or failed to stop the command in time.
        await this.sandbox.stop();
        onOutput(sandboxNotice(SANDBOX_ENDED));
      })
      .finally(() => {
        untrack();
        exited.resolve(KILLED);
      });
    const stop = () => {
      stopping.abort();
      return ended;
    };
    return { id, exited: exited.promise, ended, stop, ...(params.tty && { pty: this.#ptyOf(id) }) };
  }

  /** Adds a line to the output of every running command. */
  notifyCommands(text: string): void {
    for (const { onOutput } of this.#running) onOutput(sandboxNotice(text));
  }

  /** A call fails only if the sandbox has ended, which `run` reports. */
  #ptyOf(id: number): Pty {
    return {
      write: (keys) => void this.#client.call('write', { id, keys }).catch(() => {}),
      inputState: () => this.#client.call('inputState', { id }).catch(() => 'busy'),
    };
  }

  /** Waits for a command to start. Rejects with the executor's error if it could not. */
  async #groupOf(started: Promise<number>, call: Promise<void>): Promise<number> {
    const id = await within(Promise.race([started, call]), REPLY_MS).catch((error: unknown) => {
      if (!(error instanceof ChannelClosed)) throw error;
    });
    if (id !== undefined) return id;
    await this.sandbox.stop();
    throw new Error('The sandbox ended as the command began. Try it again.');
  }

  /** The sandbox keeps Tenon alive only while a command runs. */
  #track(command: Pick<ShellRequest, 'onOutput'>): () => void {
    this.#running.add(command);
    this.sandbox.fromProgram.ref();
    return () => {
      this.#running.delete(command);
      if (!this.hasCommands) this.sandbox.fromProgram.unref();
    };
  }
}

function defer<T>(): { promise: Promise<T>; resolve(value: T): void } {
  let resolve = (_value: T): void => {};
  const promise = new Promise<T>((settle) => {
    resolve = settle;
  });
  return { promise, resolve };
}
