import { join } from 'node:path';
import { rgPath } from '@vscode/ripgrep';
import type { RelayReport } from '../../api/relay.js';
import { onAbort } from '../../core/abort.js';
import { TenonError } from '../../core/errors.js';
import { newId } from '../../core/ids.js';
import type { CallHooks } from '../../core/project.js';
import { ownFolder } from '../../system/own-package.js';
import type { Helper } from '../../workspace/sandbox/helper-process.js';
import { type JailOptions, startJail } from '../../workspace/sandbox/jail.js';
import { receive, sender } from '../../workspace/sandbox/protocol.js';
import { diagnose } from '../../workspace/sandbox/unavailable.js';
import { measureJson } from '../measure-json.js';
import type { Masker } from './masker.js';
import {
  type BoxRequest,
  type ExecResult,
  execResult,
  fromBox,
  MAX_LINE,
  type ToBox,
} from './protocol.js';

const START_MS = 60_000;
const MOST = { depth: 200, values: 100_000 };
const CANCEL_MS = 4_000;
/** Longer than any command may take. It is for a jail that has been frozen from inside. */
const ANSWER_MS = 3_900_000;
const SHORT_ANSWER_MS = 960_000;

type Hooks = Partial<Pick<CallHooks, 'signal' | 'onOutput'>>;

export interface BoxOptions extends Omit<JailOptions, 'program' | 'env'> {
  threadId: string;
  /** The variables of its commands. */
  variables: Record<string, string>;
  masker: Masker;
}

/** A hosted thread's jail, from outside. Secrets are masked in all that comes out of it. */
export class Box {
  readonly #helper: Helper;
  readonly #send: (message: ToBox) => void;
  readonly #masker: Masker;
  readonly #waiting = new Map<string, (report: RelayReport | undefined) => void>();
  #isAlive = true;

  /** Throws `SandboxUnavailable`. */
  static async start({ threadId, variables: env, masker, ...options }: BoxOptions): Promise<Box> {
    const program = join(ownFolder(), 'dist', 'box.mjs');
    const helper = startJail({
      ...options,
      program,
      readable: [...options.readable, rgPath],
      env: process.env,
    });
    const box = new Box(helper, masker);
    const signal = AbortSignal.timeout(START_MS);
    if (await box.ask(newId(), { method: 'configure', threadId, env }, { signal })) return box;
    helper.stop();
    throw diagnose(await helper.gone);
  }

  private constructor(helper: Helper, masker: Masker) {
    this.#helper = helper;
    this.#masker = masker;
    this.#send = sender(helper.toExecutor);
    const onMessage = (message: unknown): void => {
      const { id, report } = fromBox.parse(message);
      this.#waiting.get(id)?.(report);
    };
    receive(helper.fromExecutor, onMessage, { maxLine: MAX_LINE, parse });
    helper.fromExecutor.once('close', helper.stop);
    void helper.gone.then(() => {
      this.#isAlive = false;
      for (const settle of [...this.#waiting.values()]) settle(undefined);
    });
  }

  get isAlive(): boolean {
    return this.#isAlive;
  }

  /** Gives nothing if the jail ends first, or does not answer a cancellation. */
  ask(
    id: string,
    request: BoxRequest,
    { signal, onOutput }: Hooks,
  ): Promise<RelayReport | undefined> {
    if (!this.#isAlive || signal?.aborted) return Promise.resolve(undefined);
    return new Promise((resolve) => {
      const output = this.#masker.stream(onOutput ?? (() => undefined));
      const isLong = ['call', 'shell'].includes(request.method);
      let timer =
        request.method === 'whenJobEnds'
          ? undefined
          : setTimeout(this.#helper.stop, isLong ? ANSWER_MS : SHORT_ANSWER_MS);
      const settle = (report: RelayReport | undefined): void => {
        clearTimeout(timer);
        stopListening();
        output.end();
        this.#waiting.delete(id);
        // What git prints is read by the server alone, and an id must stay as it is.
        resolve(
          request.method === 'exec' && report?.type === 'result'
            ? report
            : this.#masker.value(report),
        );
      };
      const stopListening = onAbort(signal, () => {
        this.#send({ id, cancel: true });
        clearTimeout(timer);
        timer = setTimeout(() => settle(undefined), CANCEL_MS);
      });
      this.#waiting.set(id, (report) =>
        report?.type === 'output' ? output.push(report.text) : settle(report),
      );
      this.#send({ id, request });
    });
  }

  async request(request: BoxRequest, hooks: Hooks = {}): Promise<unknown> {
    const report = await this.ask(newId(), request, hooks);
    hooks.signal?.throwIfAborted();
    if (report?.type === 'result') return report.value;
    throw new TenonError(
      'failed',
      report?.type === 'failure' ? report.message : "The thread's sandbox has ended.",
    );
  }

  async exec(
    argv: string[],
    cwd: string,
    more: { env?: Record<string, string>; input?: string } = {},
  ): Promise<ExecResult> {
    const result = execResult.parse(await this.request({ method: 'exec', argv, cwd, ...more }));
    return { ...result, stderr: this.#masker.text(result.stderr) };
  }

  /** Runs a script of Tenon's own, with `args` as its `$1` and on. Throws if it fails. */
  async script(cwd: string, script: string, ...args: string[]): Promise<string> {
    const { code, stdout, stderr } = await this.exec(['sh', '-ec', script, 'sh', ...args], cwd);
    if (code === 0) return stdout;
    throw new TenonError('failed', `The workspace could not be prepared: ${stderr.trim()}`);
  }

  /** Gives the exit code. */
  async shell(command: string, cwd: string, hooks: Hooks): Promise<number> {
    return Number(await this.request({ method: 'shell', command, cwd }, hooks));
  }

  /** Ends everything in it. */
  async close(): Promise<void> {
    const keepAlive = setInterval(() => undefined, 1_000);
    this.#helper.stop();
    await this.#helper.gone.finally(() => clearInterval(keepAlive));
  }
}

function parse(line: string): unknown {
  const { depth, values } = measureJson(line, MOST.values);
  if (depth > MOST.depth || values > MOST.values) throw new Error('The message is too large.');
  return JSON.parse(line);
}
