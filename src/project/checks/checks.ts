import { join, relative, resolve } from 'node:path';
import { type CheckPlan, WHY_NONE } from '../../core/checks.js';
import type { ToolResult } from '../../core/tool-result.js';
import { showPath } from '../../workspace/paths.js';
import type { History, Recorded } from '../history/history.js';
import type { Access } from '../project-tool.js';
import type { Surroundings } from '../surroundings.js';
import { WHOLE_GO_MODULE } from '../toolchains.js';
import { changedCommands } from './changed-commands.js';
import { commandKey } from './command-key.js';
import { type Command, detectChecks } from './detect-checks.js';
import { isProse, isTest } from './file-kinds.js';

const TIMEOUT_SECONDS = 600;
const MAX_NAMED = 20;

type ByFolder = ReadonlyMap<string, readonly string[]>;

/** Works out which checks a run's changes call for, and knows which have passed already. */
export class Checks {
  readonly #surroundings: Surroundings;
  readonly #history: History;
  readonly #configured: readonly string[] | undefined;
  readonly #byFolder: ByFolder;
  /** The commands that succeeded when they last ran, each with the files as it left them. */
  readonly #passed = new Map<string, () => Promise<string>>();
  readonly #unsandboxed = new Set<string>();

  constructor(
    surroundings: Surroundings,
    history: History,
    configured?: readonly string[],
    byFolder: ByFolder = new Map(),
  ) {
    this.#byFolder = byFolder;
    this.#surroundings = surroundings;
    this.#history = history;
    this.#configured = configured;
  }

  /** Hears of every call, so that the model's own run of a check counts like Tenon's. */
  observe(accesses: readonly Access[], { value, fingerprint }: Recorded<ToolResult>): void {
    const access = accesses.find((each) => each.kind === 'command');
    if (!access) return;
    const key = commandKey(access.command, resolve(this.#surroundings.place.cwd, access.cwd));
    if (access.unsandboxed) this.#unsandboxed.add(key);
    else this.#unsandboxed.delete(key);
    if (fingerprint && value.display?.exitCode === 0) this.#passed.set(key, fingerprint);
    else this.#passed.delete(key);
  }

  async plan(
    runIds: readonly string[],
    earlier?: { runId: string; files: readonly string[] },
  ): Promise<CheckPlan> {
    const { root } = this.#surroundings.place;
    const changes = await Promise.all(runIds.map((runId) => this.#history.changes(runId)));
    const recorded = [...new Set(changes.flatMap((each) => each.files))].sort();
    const unrecorded = earlier && runIds.includes(earlier.runId) ? earlier.files : [];
    const files = [...new Set([...recorded, ...unrecorded])].sort();
    const isComplete = changes.every((each) => each.isComplete);
    const { commands, reason } = this.#choose(files, isComplete);

    const original = (file: string) => {
      const first = changes.findIndex((each) => each.files.includes(file));
      return this.#history.original(runIds[first] ?? '', file);
    };
    const fingerprint = commands.length > 0 ? await this.#history.fingerprint() : undefined;
    const passed = new Set<string>();
    for (const key of commands.flatMap((check) => this.#keysCovering(check))) {
      if (fingerprint && (await this.#passed.get(key)?.()) === fingerprint) passed.add(key);
    }
    const suspects = await changedCommands(root, recorded, commands, original);
    return {
      checks: commands.map((check) => {
        const keys = this.#keysCovering(check);
        return {
          ...check,
          cwd: showPath(this.#surroundings.place, join(root, check.folder)),
          timeoutSeconds: TIMEOUT_SECONDS,
          unsandboxed: keys.some((key) => this.#unsandboxed.has(key)),
          hasPassed: keys.some((key) => passed.has(key)),
        };
      }),
      ...(reason && { reason }),
      ...(fingerprint && { fingerprint }),
      changedTests: files.filter(isTest).slice(0, MAX_NAMED),
      changedCommands: suspects.slice(0, MAX_NAMED),
    };
  }

  #choose(files: readonly string[], isComplete: boolean): { commands: Command[]; reason?: string } {
    const none = (reason: string) => ({ commands: [], reason });
    if (files.length === 0 && isComplete) return none(WHY_NONE.unchanged);
    if (this.#configured?.length === 0) return none(WHY_NONE.unlisted);
    if (this.#configured) {
      return { commands: this.#configured.map((command) => ({ command, folder: '.' })) };
    }
    const { root, cwd } = this.#surroundings.place;
    // What could not be watched may have changed anything, so the package at hand is checked.
    const unknown = isComplete ? [] : [join(relative(root, cwd), '*')];
    const topOf = (file: string): string => file.split('/')[0] ?? '';
    const named = [...new Set(files.map(topOf))].flatMap((folder) =>
      (this.#byFolder.get(folder) ?? []).map((command) => ({ command, folder })),
    );
    const code = [
      ...files.filter((file) => !isProse(file) && !this.#byFolder.has(topOf(file))),
      ...unknown,
    ];
    if (code.length + named.length === 0) return none(WHY_NONE.prose);
    const commands = [...named, ...detectChecks(root, code)];
    return commands.length > 0 ? { commands } : none(WHY_NONE.undetected);
  }

  /** The check itself, and any command that tests as much and more. */
  #keysCovering({ command, folder }: Command): string[] {
    const wider = !this.#configured && command.startsWith('go test ') ? [WHOLE_GO_MODULE] : [];
    const { root } = this.#surroundings.place;
    return [command, ...wider].map((each) => commandKey(each, join(root, folder)));
  }
}
