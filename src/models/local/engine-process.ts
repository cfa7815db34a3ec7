// llama.cpp runs in a process of its own, where it can neither block, crash nor print over Tenon.
import { type ChildProcess, spawn } from 'node:child_process';
import type { Socket } from 'node:net';
import { join } from 'node:path';
import { PassThrough } from 'node:stream';
import { abortable } from '../../core/abort.js';
import { preview } from '../../core/clip.js';
import { codeOf, messageOf } from '../../core/errors.js';
import { ChannelClosed } from '../../rpc/channel.js';
import { RpcClient } from '../../rpc/client.js';
import { ownFolder } from '../../system/own-package.js';
import { Failure } from '../failure.js';
import { CHANNEL_FD, engineChannel } from './engine/channel.js';
import {
  ENGINE_METHODS,
  type EngineOptions,
  type ReplyEvent,
  type ReplyRequest,
} from './engine/protocol.js';

const LOAD_MS = 10 * 60_000;
/** After this long without a request, the model's memory is given back. */
const IDLE_MS = 30 * 60_000;
const LOG_CHARACTERS = 2000;

/** Every agent and thread of this process shares the weights. */
const engines = new Map<string, Engine>();

export function engineFor(options: EngineOptions): Engine {
  const key = JSON.stringify(options);
  const engine = engines.get(key) ?? new Engine(options, () => engines.delete(key));
  engines.set(key, engine);
  return engine;
}

class Engine {
  isLoaded = false;
  readonly #child: ChildProcess;
  readonly #client: RpcClient<typeof ENGINE_METHODS>;
  readonly #window: Promise<number>;
  readonly #forget: () => void;
  /** Resolves when the process has exited. */
  readonly #exited: Promise<unknown>;
  #failure?: Failure;
  #timer: NodeJS.Timeout;
  #users = 0;

  constructor(options: EngineOptions, forget: () => void) {
    this.#forget = forget;
    const entry = join(ownFolder(), 'dist', 'local-engine.mjs');
    const { PATH, HOME, TMPDIR } = process.env;
    // Detached, it outlives a Ctrl-C that only stops a reply. It ends when its channel closes.
    const child = spawn(process.execPath, [entry, JSON.stringify(options)], {
      cwd: options.runtime,
      env: { PATH, HOME, TMPDIR },
      detached: true,
      stdio: ['ignore', 'ignore', 'pipe', 'pipe'],
    });
    let log = '';
    child.stderr?.setEncoding('utf8').on('data', (text: string) => {
      log = (log + text).slice(-LOG_CHARACTERS);
    });
    this.#child = child;
    this.#exited = new Promise((resolve) => {
      child.on('error', ({ message }) => resolve(this.#end(message)));
      child.on('close', (code, signal) => resolve(this.#end(whyItEnded(code, signal, log))));
    });
    this.#client = new RpcClient(engineChannel(child.stdio[CHANNEL_FD] as Socket), ENGINE_METHODS);
    this.#timer = setTimeout(() => this.#end('loading it took too long.'), LOAD_MS).unref();
    this.#window = this.#waitUntilLoaded();
    // Every caller of `load` may have given up by the time that it fails.
    this.#window.catch(() => {});
  }

  /** Returns the model's context window. */
  async load(signal: AbortSignal): Promise<number> {
    const release = this.#acquire();
    return abortable(this.#window, signal).finally(release);
  }

  async *reply(request: ReplyRequest, signal: AbortSignal): AsyncIterable<ReplyEvent> {
    await this.load(signal);
    const release = this.#acquire();
    const events = new PassThrough({ objectMode: true });
    const on = { event: (event: ReplyEvent) => void events.write(event) };
    this.#client.call('reply', request, { signal, on }).then(
      () => events.end(),
      async (error) => events.destroy(await this.#toFailure(error)),
    );
    try {
      yield* events;
    } finally {
      const { reason } = signal;
      if (reason instanceof Failure && reason.kind === 'stalled')
        this.#end('it stopped answering.');
      release();
    }
  }

  async #waitUntilLoaded(): Promise<number> {
    try {
      const window = await this.#client.call('ready', undefined);
      this.isLoaded = true;
      this.#updateKeepAlive();
      return window;
    } catch (error) {
      throw this.#end((await this.#toFailure(error)).message);
    }
  }

  async #toFailure(error: unknown): Promise<Failure> {
    // Only the exit status says why the channel closed.
    if (error instanceof ChannelClosed) await this.#exited;
    const kind = codeOf(error) === 'context-overflow' ? 'overflow' : 'permanent';
    return this.#failure ?? new Failure(kind, messageOf(error));
  }

  #acquire(): () => void {
    if (this.#failure) throw this.#failure;
    this.#users++;
    this.#updateKeepAlive();
    return () => {
      this.#users--;
      this.#updateKeepAlive();
    };
  }

  /** The engine keeps Tenon alive only while in use. Without users, its idle timer runs. */
  #updateKeepAlive(): void {
    for (const handle of [this.#child, ...(this.#child.stdio as (Socket | null)[])]) {
      handle?.[this.#users > 0 ? 'ref' : 'unref']();
    }
    if (!this.isLoaded) return;
    clearTimeout(this.#timer);
    if (this.#users === 0) this.#timer = setTimeout(() => this.#end('idle'), IDLE_MS).unref();
  }

  /** Kills the process and fails its calls. The first reason is the one that is kept. */
  #end(reason: string): Failure {
    if (this.#failure) return this.#failure;
    this.#failure = new Failure('permanent', reason);
    this.#forget();
    clearTimeout(this.#timer);
    this.#child.kill('SIGKILL');
    this.#client.close(this.#failure);
    return this.#failure;
  }
}

function whyItEnded(code: number | null, signal: string | null, log: string): string {
  if (signal === 'SIGKILL') {
    const advice = 'Close other programs, lower --context-window, or choose a smaller model.';
    return `llama.cpp was killed, probably for lack of memory. ${advice}`;
  }
  return `llama.cpp ended with ${signal ?? `code ${code}`}. ${preview(log.slice(-400), 400)}`;
}
