import type { ApprovalRequest } from '../../core/approval.js';
import { textOf } from '../../core/messages.js';
import type { CallHooks } from '../../core/project.js';
import type { Network } from '../../workspace/sandbox/sandbox.js';
import type { CurrentPolicy } from '../current-policy.js';
import { refusalAfter } from '../gate/refusals.js';
import { entryFor, isBrowserService, isListed, ownLoopbackNames, REGISTRIES } from './hosts.js';

/**
 * A command that wants more hosts than this is scanning. Further hosts are denied without asking.
 */
const MAX_QUESTIONS = 10;

interface RunningCall {
  command: string;
  /** Time spent waiting for the user: `ms` for answered requests, `since` for the open one. */
  waited: { ms: number; since?: number };
  approve: CallHooks['approve'];
  /** By host entry that was asked about: the refusal message, or `undefined` if it was allowed. */
  refusals: Map<string, Promise<string | undefined>>;
}

/**
 * Decides which hosts sandboxed commands may reach. For an unlisted host it asks the user, on
 * behalf of the running call.
 */
export class HostApprovals implements Network {
  /** The number of approval requests so far. */
  questionCount = 0;
  readonly #rights: CurrentPolicy;
  readonly #runningCalls = new Set<RunningCall>();
  /** Hosts denied to background jobs while no call was running, and whether the model was told. */
  readonly #deniedToJobs = new Map<string, boolean>();
  #allowed = { runId: '', entries: [] as string[] };

  constructor(rights: CurrentPolicy) {
    this.#rights = rights;
  }

  async allows(host: string): Promise<boolean> {
    const { hosts = [] } = this.#rights.policy;
    if (isListed([...hosts, ...this.#allowed.entries], host)) return true;
    const entry = entryFor(host);
    // The proxy cannot tell which command made a connection, so it is attributed to all of them.
    const runningCalls = [...this.#runningCalls];
    if (isBrowserService(host) && !runningCalls.some(({ command }) => command.includes(host))) {
      return false;
    }
    const running = runningCalls.at(-1);
    if (!running) {
      if (!this.#deniedToJobs.has(entry) && this.#deniedToJobs.size < MAX_QUESTIONS)
        this.#deniedToJobs.set(entry, false);
      return false;
    }
    let refusal = runningCalls.map(({ refusals }) => refusals.get(entry)).find(Boolean);
    if (!refusal) {
      if (running.refusals.size >= MAX_QUESTIONS) return false;
      // Ask one question at a time.
      const earlier = Promise.all(runningCalls.flatMap(({ refusals }) => [...refusals.values()]));
      refusal = earlier.then(() => this.#ask(host, running.approve, runningCalls));
    }
    for (const { refusals } of runningCalls) refusals.set(entry, refusal);
    return (await refusal) === undefined;
  }

  ownNames(): string[] {
    return ownLoopbackNames(this.#rights.policy.hosts ?? []);
  }

  /** An approval lasts until the next run begins, so it also covers jobs that outlive its run. */
  forgetAnswers(): void {
    this.#allowed.entries = [];
  }

  /** Lets `work` ask for hosts. Returns its value, and a message for the model for each refusal. */
  async during<T>(
    { runId, ...call }: Pick<RunningCall, 'command' | 'approve'> & { runId: string },
    work: (waitedMs: () => number) => Promise<T>,
  ): Promise<{ value: T; refusals: string[] }> {
    if (runId !== this.#allowed.runId) this.#allowed = { runId, entries: [] };
    const running: RunningCall = { ...call, waited: { ms: 0 }, refusals: new Map() };
    this.#runningCalls.add(running);
    const value = await work(() => waitedMs(running)).finally(() =>
      this.#runningCalls.delete(running),
    );
    const refusals = await Promise.all(running.refusals.values());
    return { value, refusals: refusals.flatMap((each) => each ?? []) };
  }

  notices(): string[] {
    const untold = [...this.#deniedToJobs].flatMap(([entry, isTold]) => (isTold ? [] : entry));
    for (const entry of untold) this.#deniedToJobs.set(entry, true);
    return untold.map(
      (entry) =>
        `The sandbox kept a background job from reaching ${entry}. If it has to, run it in the ` +
        'foreground, where the user can be asked.',
    );
  }

  async #ask(
    host: string,
    approve: RunningCall['approve'],
    runningCalls: RunningCall[],
  ): Promise<string | undefined> {
    const entry = entryFor(host);
    const what = entry === REGISTRIES ? 'the package registries' : 'it';
    const request = {
      action: 'Reach a host',
      subject: host,
      detail: runningCalls.map(({ command }) => `while running: ${command}`).join('\n'),
      reason: `The sandbox allows only listed hosts. A yes opens ${what} until this run ends.`,
      allowedBy: `--allow-host ${entry}`,
      always: { hosts: [entry], ...(entry === REGISTRIES && { isForAllProjects: true }) },
      isUnderWay: true,
    } satisfies ApprovalRequest;
    this.questionCount += 1;
    for (const { waited } of runningCalls) waited.since = performance.now();
    // `approve` rejects when the run is stopped, which ends the command too.
    const answer = await approve(request).catch(() => ({ decision: 'deny' as const }));
    for (const running of runningCalls) running.waited = { ms: waitedMs(running) };
    await this.#rights.follow(request, answer);
    const refusal = refusalAfter({ ...request, reason: 'It is not an allowed host.' }, answer);
    if (refusal) return `The sandbox blocked ${host}. ${textOf(refusal.content)}`;
    this.#allowed.entries.push(entry);
    return undefined;
  }
}

function waitedMs({ waited: { ms, since } }: RunningCall): number {
  return since === undefined ? ms : ms + performance.now() - since;
}
