import type { ApprovalRequest } from '../../core/approval.js';
import { textOf } from '../../core/messages.js';
import type { CallHooks } from '../../core/project.js';
import type { Network } from '../../workspace/sandbox/sandbox.js';
import { refusalAfter } from '../gate/refusals.js';
import type { Rights } from '../rights.js';
import { entryFor, isBrowserService, isListed, ownLoopbackNames, REGISTRIES } from './hosts.js';

/** More than this from one command is a scan, and nobody wants to answer that. */
const MAX_QUESTIONS = 10;

interface Caller {
  command: string;
  /** How long it has waited for answers that have come, and since when for one that has not. */
  waited: { ms: number; since?: number };
  approve: CallHooks['approve'];
  /** For each entry that was asked about, why it was refused, if it was. */
  refusals: Map<string, Promise<string | undefined>>;
}

/** Decides which hosts sandboxed commands reach. A new one is a question of the running call. */
export class HostApprovals implements Network {
  /** How many questions it has asked. */
  questionCount = 0;
  readonly #rights: Rights;
  readonly #callers = new Set<Caller>();
  /** Entries that background jobs wanted while no call was running, and whether that was told. */
  readonly #missed = new Map<string, boolean>();
  #allowed = { runId: '', entries: [] as string[] };

  constructor(rights: Rights) {
    this.#rights = rights;
  }

  async allows(host: string): Promise<boolean> {
    const { hosts = [] } = this.#rights.policy;
    if (isListed([...hosts, ...this.#allowed.entries], host)) return true;
    const entry = entryFor(host);
    // A connection does not say which command made it, so it concerns all that are running.
    const callers = [...this.#callers];
    if (isBrowserService(host) && !callers.some(({ command }) => command.includes(host))) {
      return false;
    }
    const caller = callers.at(-1);
    if (!caller) {
      if (!this.#missed.has(entry) && this.#missed.size < MAX_QUESTIONS)
        this.#missed.set(entry, false);
      return false;
    }
    let refusal = callers.map(({ refusals }) => refusals.get(entry)).find(Boolean);
    if (!refusal) {
      if (caller.refusals.size >= MAX_QUESTIONS) return false;
      // One question at a time.
      const earlier = Promise.all(callers.flatMap(({ refusals }) => [...refusals.values()]));
      refusal = earlier.then(() => this.#ask(host, caller.approve, callers));
    }
    for (const { refusals } of callers) refusals.set(entry, refusal);
    return (await refusal) === undefined;
  }

  ownNames(): string[] {
    return ownLoopbackNames(this.#rights.policy.hosts ?? []);
  }

  /** A yes holds for one run, also for the jobs that the run leaves. */
  forgetAnswers(): void {
    this.#allowed.entries = [];
  }

  /** Lets `work` raise questions. Gives its value, and for the model, why hosts were refused. */
  async during<T>(
    { runId, ...call }: Pick<Caller, 'command' | 'approve'> & { runId: string },
    work: (waitedMs: () => number) => Promise<T>,
  ): Promise<{ value: T; refusals: string[] }> {
    if (runId !== this.#allowed.runId) this.#allowed = { runId, entries: [] };
    const caller: Caller = { ...call, waited: { ms: 0 }, refusals: new Map() };
    this.#callers.add(caller);
    const value = await work(() => waitedMs(caller)).finally(() => this.#callers.delete(caller));
    const refusals = await Promise.all(caller.refusals.values());
    return { value, refusals: refusals.flatMap((each) => each ?? []) };
  }

  notices(): string[] {
    const untold = [...this.#missed].flatMap(([entry, isTold]) => (isTold ? [] : entry));
    for (const entry of untold) this.#missed.set(entry, true);
    return untold.map(
      (entry) =>
        `The sandbox kept a background job from reaching ${entry}. If it has to, run it in the ` +
        'foreground, where the user can be asked.',
    );
  }

  async #ask(
    host: string,
    approve: Caller['approve'],
    callers: Caller[],
  ): Promise<string | undefined> {
    const entry = entryFor(host);
    const what = entry === REGISTRIES ? 'the package registries' : 'it';
    const request = {
      action: 'Reach a host',
      subject: host,
      detail: callers.map(({ command }) => `while running: ${command}`).join('\n'),
      reason: `The sandbox allows only listed hosts. A yes opens ${what} until this run ends.`,
      allowedBy: `--allow-host ${entry}`,
      always: { hosts: [entry], ...(entry === REGISTRIES && { isForAllProjects: true }) },
      isUnderWay: true,
    } satisfies ApprovalRequest;
    this.questionCount += 1;
    for (const { waited } of callers) waited.since = performance.now();
    // It rejects when the run is stopped, which ends the command too.
    const answer = await approve(request).catch(() => ({ decision: 'deny' as const }));
    for (const caller of callers) caller.waited = { ms: waitedMs(caller) };
    await this.#rights.follow(request, answer);
    const refusal = refusalAfter({ ...request, reason: 'It is not an allowed host.' }, answer);
    if (refusal) return `The sandbox blocked ${host}. ${textOf(refusal.content)}`;
    this.#allowed.entries.push(entry);
    return undefined;
  }
}

function waitedMs({ waited: { ms, since } }: Caller): number {
  return since === undefined ? ms : ms + performance.now() - since;
}
