import { preview } from '../../core/clip.js';
import { newId } from '../../core/ids.js';
import { textOf } from '../../core/messages.js';
import { ROOT_PATH } from '../../core/paths.js';
import type { Processor } from '../../core/processor.js';
import type { Project } from '../../core/project.js';
import type { Run } from '../../core/run.js';
import type { ToolResult } from '../../core/tool-result.js';
import { callUnattended } from '../call-project.js';
import { describeProjectOnce } from '../project-description.js';

const TOOL = 'use_skill';
const LIST = 'skills';
const MAX_LIST = 30_000;

/**
 * Tells the model each skill's name and description, and loads the skill that a message names as
 * `/NAME`. A loaded skill is pinned, so it survives compaction.
 */
export function skills(project: Project): Processor {
  return {
    name: 'skills',
    async start({ tools }, run) {
      const { skills: all = [] } = await describeProjectOnce(project, run);
      const listed = all.filter(({ isManual }) => !isManual);
      if (listed.length === 0 || !tools.some(({ name }) => name === TOOL)) {
        return run.unpin(LIST, 'There are no skills to load any more.');
      }
      const room = Math.max(20, Math.floor(MAX_LIST / listed.length));
      const lines = listed.map(
        ({ name, description }) => `- ${name}: ${preview(description, room)}`,
      );
      const heading = `Skills. Load one with ${TOOL} when the task is what it describes:`;
      return run.pin(LIST, [heading, ...lines].join('\n'));
    },
    async message(content, run) {
      // Only the user's own message, at the root, can load a skill with /NAME.
      const [, name] = (run.path === ROOT_PATH && /^\/(\S+)/.exec(textOf(content))) || [];
      if (
        !name ||
        !(await describeProjectOnce(project, run)).skills?.some((it) => it.name === name)
      )
        return;
      const call = { id: `skill_${newId()}`, name: TOOL, input: { name }, isFromCode: true };
      const result = await callUnattended(project, run, call);
      await pinSkill(result, run, { quiet: false });
      if (result.isError) run.warn(textOf(result.content));
      else await run.notify(`The next message starts with /${name}: follow that skill for it.`);
    },
    async afterToolCall({ name }, result, run) {
      if (name === TOOL) await pinSkill(result, run, { quiet: true });
    },
  };
}

/** Pins a loaded skill's text. `use_skill` reports the skill's name as its summary. */
async function pinSkill(
  { isError, content, display }: ToolResult,
  run: Run,
  { quiet }: { quiet: boolean },
): Promise<void> {
  if (isError) return;
  const brief = `You had loaded the skill ${display?.summary}. Load it again to go on with it.`;
  await run.pin(`skill:${display?.summary}`, textOf(content), { quiet, brief });
}
