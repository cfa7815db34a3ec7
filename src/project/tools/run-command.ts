import { relative } from 'node:path';
import * as z from 'zod';
import { clipMiddle } from '../../core/clip.js';
import type { ProjectResult } from '../../core/project.js';
import type { ToolResult } from '../../core/tool-result.js';
import { type CommandOutcome, MAX_JOBS } from '../../workspace/commands/commands.js';
import { useIndexCopy } from '../../workspace/git/index-copy.js';
import { asCommandsSee } from '../../workspace/paths.js';
import type { CheckDeps } from '../checks/prepare-check.js';
import type { WatchedCommand } from '../checks/watched-line.js';
import type { ProjectEnvironment } from '../environment.js';
import { type CallContext, type ProjectTool, projectTool } from '../project-tool.js';
import { commandResult, MAX_DATA_CHARACTERS } from './results.js';

const DEFAULT_TIMEOUT_S = 120;
const MAX_TIMEOUT_S = 3_600;
/** How much output goes into the event of a command that code ran. Its step stores all of it. */
const MAX_SHOWN = 4_000;

const inputSchema = z.object({
  command: z.string().min(1),
  cwd: z.string().optional(),
  timeout_s: z
    .number()
    .positive()
    .optional()
    .describe(`Default ${DEFAULT_TIMEOUT_S}, at most ${MAX_TIMEOUT_S}`),
  background: z
    .boolean()
    .optional()
    .describe('For servers and watchers; .git is read-only; output is reported later'),
  check: z
    .boolean()
    .optional()
    .describe("Make it the project's test command from now on, if none or a wrong one is listed"),
  unsandboxed: z.boolean().optional().describe('Needs approval; only for what the sandbox blocks'),
});

export function runCommandTool(
  { place, env }: ProjectEnvironment,
  deps: Omit<CheckDeps, 'root'>,
): ProjectTool {
  const { commands, sandbox, checks } = deps;

  /**
   * `git diff` refreshes git's index, so a read-only command gets a copy of the index to work on.
   */
  async function spareIndex(command: string, { isPlainlyReadOnly, signal }: CallContext) {
    const isDiff = command.includes('git') && command.includes('diff');
    if (!isDiff || !isPlainlyReadOnly) return undefined;
    return useIndexCopy({ root: place.root, env, signal }, commands.scratchFile());
  }

  /** The job that a lone `kill ID` names. We stop it ourselves, so it needs no approval. */
  function jobToStop(command: string): number | undefined {
    const id = Number(
      /^kill +(?:-(?:9|15|TERM|KILL) +)?(?:-- +)?-?(\d+)$/.exec(command.trim())?.[1],
    );
    return commands.hasJob(id) ? id : undefined;
  }

  return projectTool({
    name: 'run_command',
    description:
      'Run a bash command. Each call is a fresh shell with no stdin or terminal: cd and variables ' +
      'do not carry over. Long output is cut in the middle and saved to a file. A sandbox may ' +
      "limit it to the project, toolchains and $TMPDIR, without the user's files or credentials.",
    inputSchema,
    display: { kind: 'execute', title: 'Run', subject: ['command'] },
    readOnly: false,
    access({ command, cwd = '.', unsandboxed = false }) {
      if (jobToStop(command) !== undefined) return [];
      return [{ kind: 'command', command, cwd, unsandboxed }];
    },
    async execute(
      { command, cwd = '.', timeout_s, background, check, unsandboxed = false },
      context,
    ) {
      const { signal, onOutput, approve, runId, isCheck, isFromCode, changesNothing } = context;
      const job = jobToStop(command);
      if (job !== undefined) return stopped(job, await commands.stop(job));

      const folder = asCommandsSee(context.pathOf(cwd));
      if (isCheck) {
        const { runCheck } = await import('../checks/run-check.js');
        const timeoutSeconds = timeout_s ?? DEFAULT_TIMEOUT_S;
        const call = {
          command,
          folder: relative(place.root, folder) || '.',
          timeoutSeconds,
          unsandboxed,
        };
        return runCheck({ ...deps, root: place.root }, call, context);
      }
      if (check && (background || changesNothing)) {
        throw new Error('Only a command in the foreground, in Agent mode, can become the check.');
      }

      const use = { changesNothing, isJob: background, session: `${runId} ${context.agent}` };
      const executor = unsandboxed ? undefined : await sandbox.executor(use);
      const start = {
        cwd: folder,
        cwdOnDisk: context.pathOf(cwd),
        env: await spareIndex(command, context),
        executor,
        owner: context.agent,
        maxOutput: isFromCode ? MAX_DATA_CHARACTERS : undefined,
      };
      if (background) {
        const id = await commands.start(command, start);
        await sandbox.awaitServer(id, signal);
        return started(id);
      }

      const seconds = Math.min(timeout_s ?? DEFAULT_TIMEOUT_S, MAX_TIMEOUT_S);
      const line = checks.watch(command, folder);
      const options = {
        ...start,
        timeoutMs: seconds * 1000,
        signal,
        onOutput,
        filter: line.filter,
      };
      const isWait = commands.hasRunningJob && /^sleep +[\d.]+[smh]?$/.test(command.trim());
      const { value: outcome, refusals } = await sandbox.hosts.during(
        { runId, command, approve },
        (waitedMs) => commands.run(line.script, { ...options, waitedMs, title: command }),
      );
      context.onWatchedCommands?.(line.watchedCommands);
      const advice = lines(...refusals) || (await sandbox.explain(command, start, outcome));
      if (isFromCode) return withData(outcome, seconds, advice);
      const hasRun = outcome.status === 'exited' && outcome.exitCode < 126;
      const named = check && hasRun ? await checks.name(command, folder) : '';
      const result = finished(outcome, seconds, lines(advice, named), line.failed);
      return isWait && !result.isError ? { ...result, isWait } : result;
    },
  });
}

function started(job: number): ToolResult {
  return commandResult('', `Started as background job ${job}. ${aboutJob(job)}`, {
    summary: `job ${job}`,
  });
}

function stopped(job: number, output: string): ToolResult {
  return commandResult(output, `Stopped job ${job}.`, { summary: `stopped job ${job}` });
}

/** `failed` is a test command in the line, whose exit code a later one such as `tail` may hide. */
function finished(
  outcome: CommandOutcome,
  seconds: number,
  advice: string,
  failed?: WatchedCommand,
): ToolResult {
  const { output } = outcome;
  switch (outcome.status) {
    case 'exited': {
      const exitCode = failed?.exitCode ?? outcome.exitCode;
      const source = exitCode === outcome.exitCode ? '' : ` from \`${failed?.command}\``;
      const ending = `Exit code ${exitCode}${source}.`;
      const note = lines(ending, aboutSurvivors(outcome.survivors), advice);
      return commandResult(output, note, { summary: `exit ${exitCode}`, exitCode });
    }
    case 'timed-out': {
      const remedy = `Raise timeout_s (at most ${MAX_TIMEOUT_S}), or set background if it never ends.`;
      const note = lines(`Stopped at its limit of ${seconds} s. ${remedy}`, advice);
      const display = { summary: 'timed out', exitCode: null, outcome: 'timed-out' } as const;
      return commandResult(output, note, display);
    }
    case 'interrupted': {
      const display = { summary: 'interrupted', exitCode: null, outcome: 'interrupted' } as const;
      return commandResult(output, 'Interrupted before it finished.', display);
    }
  }
}

function withData(outcome: CommandOutcome, seconds: number, advice: string): ProjectResult {
  const { output, isCut = false } = outcome;
  const exitCode = outcome.status === 'exited' ? outcome.exitCode : null;
  const shown = finished({ ...outcome, output: clipMiddle(output, MAX_SHOWN) }, seconds, advice);
  return { ...shown, data: { exitCode, output, isCut } };
}

function aboutSurvivors(job: number | 'stopped' | undefined): string {
  if (job === undefined) return '';
  if (job === 'stopped') return `What it left running was stopped: ${MAX_JOBS} jobs is the limit.`;
  return `What it left running is now background job ${job}. ${aboutJob(job)}`;
}

function aboutJob(job: number): string {
  return (
    'Its output and its end will be reported to you between steps. If you need them, wait with ' +
    `\`sleep\` before you finish: the job may end with your turn. To stop it, run \`kill ${job}\`.`
  );
}

function lines(...texts: string[]): string {
  return texts.filter(Boolean).join('\n');
}
