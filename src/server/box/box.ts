import { dirname, join } from 'node:path';
import { rgPath } from '@vscode/ripgrep';
import type { RelayReport } from '../../api/relay.js';
import { onAbort } from '../../core/abort.js';
import type { ApprovalAnswer, ApprovalRequest } from '../../core/approval.js';
import { TenonError } from '../../core/errors.js';
import { newId } from '../../core/ids.js';
import type { Masker } from '../../core/masker.js';
import type { CallHooks } from '../../core/project.js';
import { ownFolder } from '../../system/own-package.js';
import { JAIL_ROOT, type JailOptions, startJail } from '../../workspace/sandbox/linux/jail.js';
import { PROXY_PORT } from '../../workspace/sandbox/linux/relay.js';
import { receive, sender } from '../../workspace/sandbox/protocol.js';
import { proxyVariables } from '../../workspace/sandbox/proxy.js';
import { diagnose } from '../../workspace/sandbox/unavailable.js';
import { measureJson } from '../measure-json.js';
import {
  type BoxProcess,
  type BoxRequest,
  type ExecResult,
  execResult,
  fromBox,
  MAX_LINE,
  type ToBox,
} from './protocol.js';
import { startUnjailed } from './unjailed.js';

const START_MS = 60_000;
const MOST = { depth: 200, values: 100_000 };
const CANCEL_MS = 4_000;
/** Longer than any command may take. It is for a jail that has been frozen from inside. */
const ANSWER_MS = 3_900_000;
const SHORT_ANSWER_MS = 960_000;

type Hooks = Partial<Pick<CallHooks, 'signal' | 'onOutput' | 'onWarning' | 'approve'>>;

export interface BoxOptions extends Omit<JailOptions, 'program'> {
  threadId: string;
  /** The variables of its commands. */
  variables: Record<string, string>;
  masker: Masker;
  /** Its questions reach the user. */
  mayAsk?: boolean;
}

/** A hosted thread's jail, from outside. Secrets are masked in all that comes out of it. */
export class Box {
  /** Where it sees its folder. */
  readonly root: string;
  readonly #process: BoxProcess;
  readonly #send: (message: ToBox) => void;
  readonly #masker: Masker;
  readonly #waiting = new Map<string, (report: RelayReport | undefined) => void>();
  /** Those of the calls under way. */
  readonly #approvers = new Map<string, CallHooks['approve']>();
  readonly #mayAsk: boolean;
  #isAlive = true;

  /** Throws `SandboxUnavailable`. */
  static async start(options: BoxOptions): Promise<Box> {
    const readOnly = [...options.readOnly, dirname(rgPath)];
    const own = { TENON_RIPGREP: rgPath };
    const jail = await startJail({ ...options, program: program(), readOnly }, own);
    const proxy = proxyVariables(PROXY_PORT, options.network.ownNames(), options.variables);
    const variables = { ...options.variables, ...proxy };
    return new Box(jail, JAIL_ROOT, options).#configure({ ...options, variables });
  }

  static startUnjailed(options: BoxOptions): Promise<Box> {
    return new Box(startUnjailed(program()), options.folder, options).#configure(options);
  }

  private constructor(inside: BoxProcess, root: string, { masker, mayAsk = false }: BoxOptions) {
    this.root = root;
    this.#process = inside;
    this.#masker = masker;
    this.#mayAsk = mayAsk;
    this.#send = sender(inside.toProgram);
    const onMessage = (message: unknown): void => {
      const { id, report } = fromBox.parse(message);
      this.#waiting.get(id)?.(report);
    };
    receive(inside.fromProgram, onMessage, { maxLine: MAX_LINE, parse });
    inside.fromProgram.once('close', inside.stop);
    void inside.gone.then(() => {
      this.#isAlive = false;
      for (const settle of [...this.#waiting.values()]) settle(undefined);
    });
  }

  get isAlive(): boolean {
    return this.#isAlive;
  }

  get isJailed(): boolean {
    return this.root === JAIL_ROOT;
  }

  /** Opens its servers to this machine. Gives each one's port, and the port that leads to it. */
  async publishPorts(): Promise<Map<number, number>> {
    return (this.#isAlive && (await this.#process.publishPorts?.())) || new Map();
  }

  /** Asks in the name of that call, or else of the latest. */
  async approve(
    request: ApprovalRequest,
    id = [...this.#approvers.keys()].at(-1) ?? '',
  ): Promise<ApprovalAnswer> {
    const unattended = { decision: 'unattended' } as const;
    const asked = this.#approvers.get(id)?.(this.#masker.value(request));
    return (await asked?.catch(() => undefined)) ?? unattended;
  }

  /** Gives nothing if the jail ends first, or does not answer a cancellation. */
  ask(
    id: string,
    request: BoxRequest,
    { signal, onOutput, onWarning, approve }: Hooks,
  ): Promise<RelayReport | undefined> {
    if (!this.#isAlive || signal?.aborted) return Promise.resolve(undefined);
    return new Promise((resolve) => {
      const output = this.#masker.stream(onOutput ?? (() => undefined));
      const isLong = ['call', 'shell'].includes(request.method);
      let timer =
        request.method === 'whenJobEnds' || (approve && this.#mayAsk)
          ? undefined
          : setTimeout(this.#process.stop, isLong ? ANSWER_MS : SHORT_ANSWER_MS);
      const settle = (report: RelayReport | undefined): void => {
        clearTimeout(timer);
        stopListening();
        output.end();
        this.#waiting.delete(id);
        this.#approvers.delete(id);
        // What git prints is read by the server alone, and an id must stay as it is.
        resolve(
          ['exec', 'checkpoint'].includes(request.method) && report?.type === 'result'
            ? report
            : this.#masker.value(report),
        );
      };
      const stopListening = onAbort(signal, () => {
        this.#send({ id, cancel: true });
        clearTimeout(timer);
        timer = setTimeout(() => settle(undefined), CANCEL_MS);
      });
      if (approve && this.#mayAsk) this.#approvers.set(id, approve);
      this.#waiting.set(id, (report) => {
        if (report?.type === 'output') return output.push(report.text);
        if (report?.type === 'warning') return onWarning?.(this.#masker.text(report.text));
        if (report?.type !== 'question') return settle(report);
        void this.approve(report.request, id).then((answer) =>
          this.#send({ id, question: report.question, answer }),
        );
      });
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
    this.#process.stop();
    await this.#process.gone.finally(() => clearInterval(keepAlive));
  }

  async #configure({ threadId, variables: env }: BoxOptions): Promise<Box> {
    const signal = AbortSignal.timeout(START_MS);
    if (await this.ask(newId(), { method: 'configure', threadId, env }, { signal })) return this;
    this.#process.stop();
    throw diagnose(await this.#process.gone);
  }
}

function program(): string {
  return join(ownFolder(), 'dist', 'box.mjs');
}

function parse(line: string): unknown {
  const { depth, values } = measureJson(line, MOST.values);
  if (depth > MOST.depth || values > MOST.values) throw new Error('The message is too large.');
  return JSON.parse(line);
}
