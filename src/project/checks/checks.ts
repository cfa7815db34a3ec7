import { join, relative, resolve } from 'node:path';
import type { CheckPlan } from '../../core/checks.js';
import type { ToolResult } from '../../core/tool-result.js';
import { showPath } from '../../workspace/paths.js';
import type { History, Recorded } from '../history/history.js';
import type { Access } from '../project-tool.js';
import type { Surroundings } from '../surroundings.js';
import { changedCommands } from './changed-commands.js';
import { type Command, detectChecks } from './detect-checks.js';
import { isProse, isTest } from './file-kinds.js';

const TIMEOUT_SECONDS = 600;
const MAX_NAMED = 20;

/** Works out which checks a run's changes call for, and knows which have passed already. */
export class Checks {
  readonly #surroundings: Surroundings;
  readonly #history: History;
  readonly #configured: readonly string[] | undefined;
  /** The commands that have succeeded on the files as the latest command left them. */
  #passed: { fingerprint?: string; commands: Set<string> } = { commands: new Set() };
  readonly #unsandboxed = new Set<string>();

  constructor(surroundings: Surroundings, history: History, configured?: readonly string[]) {
    this.#surroundings = surroundings;
    this.#history = history;
    this.#configured = configured;
  }

  observe(accesses: readonly Access[], { value, fingerprint }: Recorded<ToolResult>): void {
    const access = accesses.find((each) => each.kind === 'command');
    if (!access) return;
    const { root, cwd } = this.#surroundings.place;
    const folder = relative(root, resolve(cwd, access.cwd));
    const key = keyOf({ command: access.command, folder });
    if (access.unsandboxed) this.#unsandboxed.add(key);
    else this.#unsandboxed.delete(key);
    if (!fingerprint) return;
    if (fingerprint !== this.#passed.fingerprint) {
      this.#passed = { fingerprint, commands: new Set() };
    }
    if (value.display?.exitCode === 0) this.#passed.commands.add(key);
    else this.#passed.commands.delete(key);
  }

  async plan(runIds: readonly string[]): Promise<CheckPlan> {
    const { root } = this.#surroundings.place;
    const changes = await Promise.all(runIds.map((runId) => this.#history.changes(runId)));
    const files = [...new Set(changes.flatMap((each) => each.files))].sort();
    const isComplete = changes.every((each) => each.isComplete);
    const { commands, reason } = this.#choose(files, isComplete);

    const original = (file: string) => {
      const first = changes.findIndex((each) => each.files.includes(file));
      return this.#history.original(runIds[first] ?? '', file);
    };
    const fingerprint = commands.length > 0 ? await this.#history.fingerprint() : undefined;
    const isCurrent = fingerprint !== undefined && fingerprint === this.#passed.fingerprint;
    return {
      checks: commands.map((check) => ({
        ...check,
        cwd: showPath(this.#surroundings.place, join(root, check.folder)),
        timeoutSeconds: TIMEOUT_SECONDS,
        unsandboxed: this.#unsandboxed.has(keyOf(check)),
        hasPassed: isCurrent && this.#hasPassed(check),
      })),
      ...(reason && { reason }),
      ...(fingerprint && { fingerprint }),
      changedTests: files.filter(isTest).slice(0, MAX_NAMED),
      changedCommands: (await changedCommands(root, files, commands, original)).slice(0, MAX_NAMED),
    };
  }

  #choose(files: readonly string[], isComplete: boolean): { commands: Command[]; reason?: string } {
    const none = (reason: string) => ({ commands: [], reason });
    if (files.length === 0 && isComplete) return none('No file was changed.');
    if (this.#configured?.length === 0) return none('The settings list no checks.');
    if (this.#configured) {
      return { commands: this.#configured.map((command) => ({ command, folder: '.' })) };
    }
    const { root, cwd } = this.#surroundings.place;
    // What could not be watched may have changed anything, so the package at hand is checked.
    const unknown = isComplete ? [] : [join(relative(root, cwd), '*')];
    const code = [...files.filter((file) => !isProse(file)), ...unknown];
    if (code.length === 0) return none('Only prose was changed.');
    const commands = detectChecks(root, code);
    if (commands.length > 0) return { commands };
    return none(
      'No test command was found for the changed files. Name one as `checks` in the settings.',
    );
  }

  #hasPassed(check: Command): boolean {
    const whole = { ...check, command: check.command.replace(/^go test .*/, 'go test ./...') };
    const covering = this.#configured ? [check] : [check, whole];
    return covering.some((each) => this.#passed.commands.has(keyOf(each)));
  }
}

/** The same for spellings that run the same tests and keep their exit code. A pipe does not. */
function keyOf({ command, folder }: Command): string {
  const [, below = '.', rest = ''] = /^(?:cd +([\w./-]+) *&& *)?(.*)$/s.exec(command.trim()) ?? [];
  const plain = rest
    .replace(/ +/g, ' ')
    .replace(/ 2>&1$/, '')
    .replace(/^(npm|pnpm|yarn) run test$/, '$1 test')
    .replace(/^python3? -m pytest/, 'pytest')
    .replace(/^(pytest|go test|python3 -m unittest) -[qv]( |$)/, '$1$2');
  return `${below.startsWith('/') ? below : join(folder, below)}\0${plain}`;
}
