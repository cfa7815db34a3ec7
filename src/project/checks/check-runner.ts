// Runs a check's command on the project or on a variant of it, and reads how each test came out.
import { randomUUID } from 'node:crypto';
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { shellWord } from '../../core/shell-word.js';
import type { CommandOutcome, Commands } from '../../workspace/commands/commands.js';
import { visibleText } from '../../workspace/commands/visible-text.js';
import { removeByForce } from '../../workspace/files/untrusted.js';
import type { Confinement } from '../confinement/confinement.js';
import type { CallContext } from '../project-tool.js';
import { instrument, NODE_PRELOAD } from './instrument.js';
import { commandsToCopy } from './project-copy.js';
import { goAsText } from './reports/json.js';
import { type Report, readResults } from './reports/reports.js';
import type { TestResult } from './reports/test-result.js';
import { type Variant, writeSwitchScript } from './variants.js';

/** Of the output and the reports together. Beyond it, only the exit code counts. */
const MAX_CHARACTERS = 200_000_000;
const MAX_OUTPUT = 8_000_000;
/** The exit code when a variant could not be set up. */
const NOT_SWITCHED = 213;

export interface CheckRun {
  /** Absent if it reached its time limit. */
  exitCode?: number;
  tests: TestResult[];
  output: string;
}

export interface RunnerParts {
  root: string;
  commands: Commands;
  confinement: Confinement;
}

export interface CheckCall {
  command: string;
  /** From the root. */
  folder: string;
  timeoutSeconds: number;
  unsandboxed: boolean;
}

/** A build folder outside the project would keep the old code, and take it for the newest. */
const OWN_TARGET = '{ [ -z "$CARGO_TARGET_DIR" ] || export CARGO_TARGET_DIR="$PWD/target"; }';

/** Shell commands that lead from the project's root to that of a variant. */
interface Switch {
  commands: string;
  hasOverlay: boolean;
}

export class CheckRunner {
  constructor(
    private readonly parts: RunnerParts,
    private readonly check: CheckCall,
    private readonly context: CallContext,
  ) {}

  /** On the user's files. `only` are test files, from the check's folder. */
  run(only?: readonly string[]): Promise<CheckRun> {
    return this.#execute(only);
  }

  /**
   * Leaves the user's files as they are. An overlay shows the variant at the project's own path, so
   * whatever points there, such as an editable install, gets the variant. Gives nothing if it could
   * not be set up, or did not end in time.
   */
  async runOn(variant: Variant, only?: readonly string[]): Promise<CheckRun | undefined> {
    const { root, commands, confinement } = this.parts;
    const folder = join(commands.scratchFolder(), `variant-${randomUUID()}`);
    try {
      const steps = [`sh ${shellWord(writeSwitchScript(variant, folder))}`, OWN_TARGET];
      const hasOverlay = !this.check.unsandboxed && (await confinement.canDiscardWrites());
      if (!hasOverlay) steps.unshift(await commandsToCopy(root, folder));
      const run = await this.#execute(only, { commands: steps.join(' && '), hasOverlay });
      return run.exitCode === undefined || run.exitCode === NOT_SWITCHED ? undefined : run;
    } catch {
      this.context.signal.throwIfAborted();
      return undefined;
    } finally {
      await removeByForce(folder);
    }
  }

  async #execute(only: readonly string[] | undefined, away?: Switch): Promise<CheckRun> {
    const { root, commands, confinement } = this.parts;
    const { command, folder, timeoutSeconds, unsandboxed } = this.check;
    const { signal, approve, runId, onOutput } = this.context;
    const changesNothing = away?.hasOverlay || this.context.changesNothing;
    const preload = join(commands.scratchFolder(), 'test-reports.cjs');
    if (!existsSync(preload)) writeFileSync(preload, NODE_PRELOAD);
    const marker = `report-${randomUUID()}`;
    const script = [
      `{ ${away?.commands ?? 'true'} && cd ${shellWord(`./${folder}`)}; } || exit ${NOT_SWITCHED}`,
      instrument(command, { preload, marker, only }),
    ].join('\n');

    const printed = new Printed(marker);
    const start = {
      cwd: root,
      env: { CI: 'true' },
      executor: unsandboxed ? undefined : await confinement.executor({ changesNothing }),
      owner: this.context.agent,
    };
    const options = {
      ...start,
      timeoutMs: timeoutSeconds * 1000,
      signal,
      title: command,
      filter: (text: string) => printed.add(text),
      onOutput: away ? () => {} : onOutput,
    };
    const { value: outcome, refusals } = await confinement.hosts.during(
      { runId, command, approve },
      (waitedMs) => commands.run(script, { ...options, waitedMs }),
    );
    // What old code has left running would serve the next run.
    const job = outcome.status === 'exited' && away ? outcome.survivors : undefined;
    if (typeof job === 'number') await commands.stop(job);
    signal.throwIfAborted();
    const advice = away
      ? ''
      : refusals.join('\n') || (await confinement.explain(command, start, outcome));
    return printed.toRun(outcome, advice);
  }
}

/** Tells a command's own output from the reports that follow it. */
class Printed {
  #text = '';
  #unfinished = '';
  #hasReports = false;

  constructor(private readonly marker: string) {}

  /** Gives what there is for people to see. */
  add(text: string): string {
    if (this.#text.length <= MAX_CHARACTERS) this.#text += text;
    if (this.#hasReports) return '';
    const lines = (this.#unfinished + text).split(/(?<=\n)/);
    const last = lines.at(-1) ?? '';
    const isAwaited = !last.endsWith('\n') && /^(\{|r)/.test(last) && last.length < MAX_OUTPUT;
    this.#unfinished = isAwaited ? (lines.pop() ?? '') : '';
    const end = lines.findIndex((line) => line.startsWith(this.marker));
    this.#hasReports = end >= 0;
    return (end < 0 ? lines : lines.slice(0, end)).map(goAsText).join('');
  }

  toRun(outcome: CommandOutcome, advice: string): CheckRun {
    const exitCode = outcome.status === 'exited' ? outcome.exitCode : undefined;
    if (this.#text.length > MAX_CHARACTERS) return { exitCode, tests: [], output: outcome.output };
    // A test has the same name wherever the project lies.
    const folder = new RegExp(`${this.marker} folder\n(.+)`).exec(this.#text)?.[1];
    const whole = folder ? this.#text.replaceAll(`${folder}/`, '') : this.#text;
    const [own = '', ...parts] = whole.split(`\n${this.marker} `);
    const reports = parts.map((part): Report => {
      const end = part.indexOf('\n');
      return { format: part.slice(0, end), text: part.slice(end + 1) };
    });
    const text = visibleText(own);
    const output = text
      .split(/(?<=\n)/)
      .map(goAsText)
      .join('')
      .slice(-MAX_OUTPUT)
      .trimEnd();
    const tests = readResults(text, reports);
    return { exitCode, tests, output: advice ? `${output}\n${advice}` : output };
  }
}
