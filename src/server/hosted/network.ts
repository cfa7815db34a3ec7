import type { ApprovalAnswer, ApprovalRequest } from '../../core/approval.js';
import {
  entryFor,
  isBrowserService,
  isListed,
  isNamed,
  ownLoopbackNames,
  REGISTRIES,
} from '../../project/sandbox/hosts.js';
import { HostRefused, type HostRules } from '../../workspace/web/host-rules.js';

const MAX_QUESTIONS = 10;

/** Which hosts a sandbox may reach. */
export class Network {
  isSettingUp = false;
  /** Asks the user about a host that is not listed. */
  ask?: (request: ApprovalRequest) => Promise<ApprovalAnswer>;
  readonly #hosts: string[];
  readonly #asked = new Map<string, Promise<boolean>>();

  constructor(hosts: readonly string[]) {
    this.#hosts = [...hosts];
  }

  /** An approval lasts as long as the sandbox. A refusal lasts until this is called. */
  forgetRefusals(): void {
    this.#asked.clear();
  }

  /** Loopback always means the sandbox's own, where its services listen. */
  ownNames(): string[] {
    return ownLoopbackNames([]);
  }

  async allows(host: string): Promise<boolean> {
    if (isListed([...this.#hosts, ...(this.isSettingUp ? [REGISTRIES] : [])], host)) return true;
    return !isBrowserService(host) && this.#request(host);
  }

  readonly fetchRules: HostRules = {
    isAllowed: (host) => isListed(this.#hosts, host),
    isNamed: (host) => isNamed(this.#hosts, host),
    requestHost: async (host, why) => {
      if (await this.#request(host, why)) return;
      const remedy = this.ask
        ? 'The user has not allowed it.'
        : "The user can add it to the `hosts` of the thread's environment.";
      throw new HostRefused(`Refused to reach ${host}. ${why} ${remedy} Do not work around this.`);
    },
  };

  async #request(host: string, why = 'It is not an allowed host.'): Promise<boolean> {
    const entry = entryFor(host);
    if (!this.#asked.has(entry) && this.#asked.size < MAX_QUESTIONS)
      this.#asked.set(entry, this.#question(entry, host, why));
    return this.#asked.get(entry) ?? false;
  }

  async #question(entry: string, host: string, why: string): Promise<boolean> {
    const subject = entry === REGISTRIES ? `${host} and the other package registries` : host;
    const reason = `${why} The agent reaches only the hosts in your settings and the environment.`;
    const answer = await this.ask?.({
      action: 'Reach a host',
      subject,
      reason,
      isUnderWay: true,
    });
    if (answer?.decision === 'allow') this.#hosts.push(entry);
    // Nobody was asked, as when a service reaches out between calls.
    if (answer?.decision === 'unattended') this.#asked.delete(entry);
    return answer?.decision === 'allow';
  }
}
