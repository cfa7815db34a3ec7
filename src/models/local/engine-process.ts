// llama.cpp runs in a process of its own, where it can neither block, crash nor print over Tenon.
import { type ChildProcess, spawn } from 'node:child_process';
import { EventEmitter, on, once } from 'node:events';
import { Socket } from 'node:net';
import { join } from 'node:path';
import { preview } from '../../core/clip.js';
import { ownFolder } from '../../system/own-package.js';
import { Failure } from '../failure.js';
import type { EngineOptions, FromEngine, Job, JobEvent, ToEngine } from './engine/protocol.js';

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
  readonly #child: ChildProcess;
  readonly #forget: () => void;
  /** Emits `loaded`, each job's events under its id, and `error` to whoever waits when it ends. */
  readonly #events = new EventEmitter().setMaxListeners(0).on('error', () => {});
  #window?: number;
  #failure?: Failure;
  #timer: NodeJS.Timeout;
  #users = 0;
  #jobs = 0;

  constructor(options: EngineOptions, forget: () => void) {
    this.#forget = forget;
    const entry = join(ownFolder(), 'dist', 'local-engine.mjs');
    const { PATH, HOME, TMPDIR } = process.env;
    // Detached, it outlives a Ctrl-C that only stops a reply. It ends when its channel closes.
    this.#child = spawn(process.execPath, [entry, JSON.stringify(options)], {
      cwd: options.runtime,
      env: { PATH, HOME, TMPDIR },
      detached: true,
      stdio: ['ignore', 'ignore', 'pipe', 'ipc'],
    });
    let log = '';
    this.#child.stderr?.setEncoding('utf8').on('data', (text: string) => {
      log = (log + text).slice(-LOG_CHARACTERS);
    });
    this.#child.on('message', (message: FromEngine) => this.#receive(message));
    this.#child.on('error', ({ message }) => this.#end(message));
    this.#child.on('close', (code, signal) => this.#end(whyItEnded(code, signal, log)));
    this.#timer = setTimeout(() => this.#end('loading it took too long.'), LOAD_MS).unref();
  }

  get isLoaded(): boolean {
    return this.#window !== undefined;
  }

  /** Gives the window that the model has. */
  async load(signal: AbortSignal): Promise<number> {
    const release = this.#use();
    try {
      return this.#window ?? (await once(this.#events, 'loaded', { signal }))[0];
    } finally {
      release();
    }
  }

  /** Jobs run one at a time, in the order they came. */
  async *run(job: Job, signal: AbortSignal): AsyncIterable<JobEvent> {
    await this.load(signal);
    const release = this.#use();
    const id = `job ${this.#jobs++}`;
    try {
      const events: AsyncIterable<JobEvent[]> = on(this.#events, id, { signal });
      this.#send({ type: 'start', id, job });
      for await (const [event] of events) {
        if (event instanceof Failure) throw event;
        if (event) yield event;
        if (event?.type === 'finished') return;
      }
    } finally {
      this.#send({ type: 'stop', id });
      const { reason } = signal;
      if (reason instanceof Failure && reason.kind === 'stalled')
        this.#end('it stopped answering.');
      release();
    }
  }

  #receive(message: FromEngine): void {
    if (message.type === 'event') this.#events.emit(message.id, message.event);
    else if (message.type === 'failed') {
      this.#events.emit(message.id, new Failure(message.kind, message.reason));
    } else if (message.type === 'unloadable') this.#end(message.reason);
    else {
      this.#window = message.window;
      this.#settle();
      this.#events.emit('loaded', message.window);
    }
  }

  #send(message: ToEngine): void {
    // If the channel is gone, `close` says why.
    this.#child.send(message, () => {});
  }

  #use(): () => void {
    if (this.#failure) throw this.#failure;
    this.#users++;
    this.#settle();
    return () => {
      this.#users--;
      this.#settle();
    };
  }

  /** The engine keeps this process alive only while someone is waiting for it. */
  #settle(): void {
    const { stderr, channel } = this.#child;
    for (const handle of [this.#child, channel, stderr instanceof Socket ? stderr : undefined]) {
      handle?.[this.#users > 0 ? 'ref' : 'unref']();
    }
    if (!this.isLoaded) return;
    clearTimeout(this.#timer);
    if (this.#users === 0) this.#timer = setTimeout(() => this.#end('idle'), IDLE_MS).unref();
  }

  #end(reason: string): void {
    if (this.#failure) return;
    this.#failure = new Failure('permanent', reason);
    this.#forget();
    clearTimeout(this.#timer);
    this.#child.kill('SIGKILL');
    this.#events.emit('error', this.#failure);
  }
}

function whyItEnded(code: number | null, signal: string | null, log: string): string {
  if (signal === 'SIGKILL') {
    const advice = 'Close other programs, lower --context-window, or choose a smaller model.';
    return `llama.cpp was killed, probably for lack of memory. ${advice}`;
  }
  return `llama.cpp ended with ${signal ?? `code ${code}`}. ${preview(log.slice(-400), 400)}`;
}
