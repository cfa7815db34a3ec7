import * as z from 'zod';
import { errorResult, type ToolResult, textResult } from '../../core/tool-result.js';
import { type CommandOutcome, type Commands, MAX_JOBS } from '../../workspace/commands/commands.js';
import { useIndexCopy } from '../../workspace/git/index-copy.js';
import { realPath } from '../../workspace/paths.js';
import type { Gate } from '../gate/gate.js';
import { type ProjectTool, projectTool } from '../project-tool.js';
import type { Surroundings } from '../surroundings.js';

const DEFAULT_TIMEOUT_S = 120;
const MAX_TIMEOUT_S = 3_600;

const inputSchema = z.object({
  command: z.string().min(1),
  cwd: z.string().optional(),
  timeout_s: z
    .number()
    .positive()
    .optional()
    .describe(`Default ${DEFAULT_TIMEOUT_S}, at most ${MAX_TIMEOUT_S}`),
  background: z.boolean().optional().describe('For servers and watchers; output is reported later'),
  unsandboxed: z.boolean().optional().describe('Needs approval; only if a sandbox blocked it'),
});

export function runCommandTool(
  { place, env }: Surroundings,
  commands: Commands,
  gate: Gate,
): ProjectTool {
  /** Only a command line that changes nothing can do without the real index. */
  async function spareIndex(command: string, cwd: string, signal: AbortSignal) {
    const access = { kind: 'command', command, cwd, unsandboxed: false } as const;
    const isDiff = command.includes('git') && command.includes('diff');
    if (!isDiff || !(await gate.isReadOnly(access, signal))) return undefined;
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
      'do not carry over. Long output is cut in the middle and saved to a file.',
    inputSchema,
    readOnly: false,
    access({ command, cwd = '.', unsandboxed = false }) {
      if (jobToStop(command) !== undefined) return [];
      return [{ kind: 'command', command, cwd, unsandboxed }];
    },
    async execute({ command, cwd = '.', timeout_s, background }, { signal, onOutput }) {
      const job = jobToStop(command);
      if (job !== undefined) return stopped(job, await commands.stop(job));

      const start = { cwd: realPath(place.cwd, cwd), env: await spareIndex(command, cwd, signal) };
      if (background) return started(await commands.start(command, start));

      const seconds = Math.min(timeout_s ?? DEFAULT_TIMEOUT_S, MAX_TIMEOUT_S);
      const options = { ...start, timeoutMs: seconds * 1000, signal, onOutput };
      const isWait = commands.hasRunningJob && /^sleep +[\d.]+[smh]?$/.test(command.trim());
      const result = finished(await commands.run(command, options), seconds);
      return isWait && !result.isError ? { ...result, isWait } : result;
    },
  });
}

function started(job: number): ToolResult {
  const result = textResult(`Started as background job ${job}. ${aboutJob(job)}`);
  return { ...result, display: { summary: `job ${job}` } };
}

function stopped(job: number, output: string): ToolResult {
  const result = textResult(lines(output, `Stopped job ${job}.`));
  return { ...result, display: { summary: `stopped job ${job}` } };
}

function finished(outcome: CommandOutcome, seconds: number): ToolResult {
  switch (outcome.status) {
    case 'exited': {
      const { exitCode, survivors } = outcome;
      const text = lines(outcome.output, `Exit code ${exitCode}.`, aboutSurvivors(survivors));
      const result = exitCode === 0 ? textResult(text) : errorResult(text);
      return { ...result, display: { summary: `exit ${exitCode}`, exitCode } };
    }
    case 'timed-out': {
      const advice = `Raise timeout_s (at most ${MAX_TIMEOUT_S}), or set background if it never ends.`;
      const text = lines(outcome.output, `Stopped at its limit of ${seconds} s. ${advice}`);
      return { ...errorResult(text), display: { summary: 'timed out', exitCode: null } };
    }
    case 'interrupted': {
      const text = lines(outcome.output, 'Interrupted before it finished.');
      return { ...errorResult(text), display: { summary: 'interrupted', exitCode: null } };
    }
  }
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
