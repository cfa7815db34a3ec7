import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { once } from 'node:events';
import {
  type JSONRPCMessage,
  ReadBuffer,
  serializeMessage,
  type Transport,
} from '@modelcontextprotocol/client';
import { within } from '../core/abort.js';
import { preview } from '../core/clip.js';
import { endGroup } from '../system/process-group.js';
import { startFailure } from '../system/process-run.js';
import { cleanUpAtExit, markedEnvironment } from '../system/process-watchdog.js';

const MAX_MESSAGE_BYTES = 32_000_000;
const MAX_STDERR = 4_000;
/** How long a server may take to exit after its stdin is closed. */
const EXIT_GRACE_MS = 500;
/**
 * How long to wait for remaining output after the exit, if a child process keeps the pipes open.
 */
const DRAIN_MS = 200;

export interface Program {
  command: string;
  args: readonly string[];
  cwd: string;
  env: NodeJS.ProcessEnv;
  /** Hides secrets in the server's output. */
  mask(text: string): string;
}

/**
 * Unlike the library's transport, this kills the server's whole process group, however Tenon ends.
 */
export class StdioTransport implements Transport {
  onclose?: () => void;
  onerror?: (error: Error) => void;
  onmessage?: (message: JSONRPCMessage) => void;
  /** The library recognises a stdio transport by its `stderr` and `pid` properties. */
  stderr = '';
  pid?: number;
  /** Why the server ended. Not set if Tenon closed it. */
  failure?: string;
  readonly #buffer = new ReadBuffer({ maxBufferSize: MAX_MESSAGE_BYTES });
  #child?: ChildProcessWithoutNullStreams;
  #unwatch?: () => void;
  #closing?: Promise<void>;
  #hasSentMessage = false;

  constructor(private readonly program: Program) {}

  async start(): Promise<void> {
    const { command, args, cwd, env } = this.program;
    if (this.#closing) throw new Error('it was closed');
    const child = spawn(command, args, { cwd, env: markedEnvironment(env), detached: true });
    if (child.pid === undefined) throw startFailure(command, cwd, (await once(child, 'error'))[0]);
    this.#child = child;
    this.pid = child.pid;
    this.#unwatch = cleanUpAtExit(child.pid);
    child.stdin.on('error', () => undefined);
    child.stdout.on('data', (chunk: Buffer) => this.#receive(chunk));
    child.stderr.setEncoding('utf8').on('data', (text: string) => {
      this.stderr = (this.stderr + text).slice(-MAX_STDERR);
    });
    const closed = once(child, 'close');
    child.once('exit', async (code, signal) => {
      await within(closed, DRAIN_MS);
      this.#fail(signal ? `it was ended by ${signal}` : `it exited with code ${code}`);
    });
  }

  async send(message: JSONRPCMessage): Promise<void> {
    if (!this.#child || this.#closing) throw new Error('it is not running');
    this.#child.stdin.write(serializeMessage(message));
  }

  close(): Promise<void> {
    this.#closing ??= Promise.resolve().then(() => this.#end());
    return this.#closing;
  }

  async #end(): Promise<void> {
    const child = this.#child;
    this.onclose?.();
    if (!child?.pid) return;
    child.stdin.end();
    const isRunning = child.exitCode === null && child.signalCode === null;
    if (isRunning && this.#hasSentMessage) await within(once(child, 'exit'), EXIT_GRACE_MS);
    await endGroup(child.pid);
    for (const pipe of [child.stdin, child.stdout, child.stderr]) pipe.destroy();
    this.#unwatch?.();
  }

  #fail(why: string): void {
    if (this.#closing) return;
    const lines = this.stderr.trim().split('\n');
    // Prefer the error's own line, because a stack trace ends with its frames.
    const errorLine = lines.findLast((line) => /error\b/i.test(line) && !/^\s+at /.test(line));
    const detail = preview(this.program.mask(errorLine ?? lines.at(-1) ?? ''), 300);
    this.failure = detail ? `${why} (${detail})` : why;
    void this.close();
  }

  #receive(chunk: Buffer): void {
    try {
      this.#buffer.append(chunk);
    } catch {
      this.#fail(`it sent a message of over ${MAX_MESSAGE_BYTES / 1e6} MB`);
      return;
    }
    for (;;) {
      try {
        const message = this.#buffer.readMessage();
        if (!message) return;
        this.#hasSentMessage = true;
        this.onmessage?.(message);
      } catch {
        // Skip a line that is not a JSON-RPC message, such as a log entry in JSON.
      }
    }
  }
}
