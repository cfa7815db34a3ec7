import type { CallHooks, Project, ProjectCall, ProjectResult } from '../core/project.js';
import type { Run } from '../core/run.js';
import type { ToolResult } from '../core/tool-result.js';
import { pinInstructions } from './instructions.js';

type Call = Omit<ProjectCall, 'threadId' | 'runId' | 'readOnly'>;
type Result = ToolResult & Pick<ProjectResult, 'data'>;

/** Makes a call in a run's name and with its rights, and passes on what comes beside the result. */
export async function callProject(
  project: Project,
  run: Run,
  call: Call,
  { signal, onOutput, approve }: CallHooks,
): Promise<Result> {
  const { threadId, runId, path: agent, isReadOnly: readOnly } = run;
  const onWarning = (text: string) => run.warn(text);
  const {
    instructions = [],
    warnings = [],
    ...result
  } = await project.call(
    { agent, ...call, threadId, runId, readOnly },
    { signal, onOutput, onWarning, approve },
  );
  warnings.forEach(onWarning);
  await pinInstructions(instructions, run);
  return result;
}

/** For a call that Tenon makes by itself: it shows no output, and what needs approval is refused. */
export function callUnattended(project: Project, run: Run, call: Call): Promise<Result> {
  return callProject(project, run, call, {
    signal: run.signal,
    approve: async () => ({ decision: 'unattended' }),
    onOutput() {},
  });
}
