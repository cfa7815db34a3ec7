import type { CallHooks, Project, ProjectCall, ProjectResult } from '../core/project.js';
import type { Run } from '../core/run.js';
import type { ToolResult } from '../core/tool-result.js';
import { pinInstructions } from './instructions.js';

/** Makes a call in a run's name and with its rights, and passes on what comes beside the result. */
export async function callProject(
  project: Project,
  run: Run,
  call: Pick<
    ProjectCall,
    'id' | 'name' | 'input' | 'isCheck' | 'isFromCode' | 'isRepeat' | 'agent'
  >,
  { signal, onOutput, approve }: CallHooks,
): Promise<ToolResult & Pick<ProjectResult, 'data'>> {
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
