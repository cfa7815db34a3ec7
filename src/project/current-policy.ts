import type { ApprovalAnswer, ApprovalRequest, Grant } from '../core/approval.js';
import { messageOf } from '../core/errors.js';
import type { Policy } from './policy.js';

/** The policy, with what the user has answered `always` to since the project was opened. */
export class CurrentPolicy {
  #policy: Policy;
  readonly #save?: (grant: Grant) => Promise<void>;
  readonly #warnings: string[] = [];

  constructor(policy: Policy, save?: (grant: Grant) => Promise<void>) {
    this.#policy = policy;
    this.#save = save;
  }

  get policy(): Policy {
    return this.#policy;
  }

  setPermissions(permissions: Policy['permissions']): void {
    this.#policy = { ...this.#policy, permissions };
  }

  addFolder(folder: string): void {
    this.#policy = { ...this.#policy, dirs: [...(this.#policy.dirs ?? []), folder] };
  }

  /** Adds the rules that the request showed, if the answer is `always`. */
  async follow({ always }: ApprovalRequest, { decision }: ApprovalAnswer): Promise<void> {
    if (decision !== 'always' || !always) return;
    const { allow, hosts = [] } = this.#policy;
    this.#policy = {
      ...this.#policy,
      allow: [...allow, ...(always.allow ?? [])],
      hosts: [...hosts, ...(always.hosts ?? [])],
    };
    await this.#save?.(always).catch((error) => {
      this.#warnings.push(`"Always" holds only until Tenon exits: ${messageOf(error)}`);
    });
  }

  takeWarnings(): string[] {
    return this.#warnings.splice(0);
  }
}
