// How each check has last ended, whoever ran it, so that none runs twice on the same files.
import { join } from 'node:path';
import type { Findings } from '../../core/checks.js';
import type { History, Recorded } from '../history/history.js';
import type { Command } from './detect-checks.js';
import { commandKey, type Stage } from './stages.js';

interface Sighting {
  /** The fingerprint of all files as it left them. */
  files: string;
  exitCode: number;
  /** If it was Tenon's own run, and passed. */
  findings?: Findings;
}

export class Sightings {
  readonly #latest = new Map<string, Sighting>();
  readonly #unsandboxed = new Set<string>();

  constructor(
    private readonly root: string,
    private readonly history: History,
  ) {}

  /** Nothing, unless it ended on the files that have this fingerprint. */
  of(check: Command, files: string | undefined): Sighting | undefined {
    const sighting = this.#latest.get(this.#keyOf(check));
    return sighting?.files === files ? sighting : undefined;
  }

  hasPassed(check: Command): boolean {
    return this.#latest.get(this.#keyOf(check))?.findings !== undefined;
  }

  /** Whether the model last ran it outside the sandbox. */
  wasUnsandboxed(check: Command): boolean {
    return this.#unsandboxed.has(this.#keyOf(check));
  }

  async noteStages(
    stages: readonly Stage[],
    unsandboxed: boolean,
    { wasAlone, changesUnrecorded }: Recorded<unknown>,
  ): Promise<void> {
    if (changesUnrecorded) this.#latest.clear();
    const files = stages.length > 0 && wasAlone && (await this.history.fingerprints())?.all;
    for (const { command, folder, isClean, exitCode } of [...stages, ...joined(stages)]) {
      const key = commandKey(command, folder);
      if (unsandboxed) this.#unsandboxed.add(key);
      else this.#unsandboxed.delete(key);
      if (files && isClean && exitCode !== undefined) this.#latest.set(key, { files, exitCode });
      else this.#latest.delete(key);
    }
  }

  async noteFindings(check: Command, findings: Findings): Promise<void> {
    const files = findings.verdict === 'passed' && (await this.history.fingerprints())?.all;
    if (files) this.#latest.set(this.#keyOf(check), { files, exitCode: 0, findings });
    else this.#latest.delete(this.#keyOf(check));
  }

  #keyOf({ command, folder }: Command): string {
    return commandKey(command, join(this.root, folder));
  }
}

/** A check may be several commands, such as `npm run lint && npm test`. */
function joined(stages: readonly Stage[]): Stage[] {
  const [first] = stages;
  if (!first || stages.length < 2 || stages.some((it) => it.folder !== first.folder)) return [];
  const { exitCode } = stages.find((it) => it.exitCode !== 0) ?? first;
  const command = stages.map((it) => it.command).join(' && ');
  return [{ ...first, command, exitCode, isClean: stages.every((it) => it.isClean) }];
}
