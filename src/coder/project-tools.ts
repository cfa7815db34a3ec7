import type { Processor } from '../core/processor.js';
import type { Project, ProjectDescription } from '../core/project.js';
import type { Tool } from '../core/tool.js';
import { pinInstructions } from './instructions.js';

/** The project's tools as the loop's. With `readOnly`, its gate refuses every change. */
export function projectTools(
  project: Project,
  specs: ProjectDescription['tools'],
  readOnly: boolean,
): Tool[] {
  return specs.map((spec) => ({
    ...spec,
    async call(input, { run, callId, signal, onOutput, approve }) {
      const { threadId, runId } = run;
      const call = { id: callId, threadId, runId, name: spec.name, input, readOnly };
      const onWarning = (text: string) => run.warn(text);
      const reply = await project.call(call, { signal, onOutput, onWarning, approve });
      const { instructions = [], warnings = [], ...result } = reply;
      for (const warning of warnings) run.warn(warning);
      await pinInstructions(instructions, run);
      return result;
    },
  }));
}

/** Passes on the project's news, such as the output and the end of a background command. */
export function projectNotices(project: Project): Processor {
  return {
    name: 'project-notices',
    async beforeInference(_inference, run) {
      for (const notice of await project.notices('all')) await run.notify(notice);
    },
    // Only an end holds up the answer: a server that keeps logging would do so for ever.
    async beforeFinish(_answer, run) {
      const notices = await project.notices('ended');
      for (const notice of notices) await run.notify(notice);
      if (notices.length === 0) return undefined;
      return { continue: 'Act on that if it matters, then give your whole answer again.' };
    },
  };
}
