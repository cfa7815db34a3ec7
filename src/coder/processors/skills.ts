import { preview } from '../../core/clip.js';
import { textOf } from '../../core/messages.js';
import type { Processor } from '../../core/processor.js';
import type { Project } from '../../core/project.js';
import { described } from '../described.js';

const TOOL = 'use_skill';
const LIST = 'skills';
const MAX_LIST = 30_000;

/** Tells the model each skill's name and description. One that it loads outlasts a compaction. */
export function skills(project: Project): Processor {
  return {
    name: 'skills',
    async start({ tools }, run) {
      const { skills: all = [] } = await described(project, run);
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
    async afterToolCall({ name }, { isError, content, display }, run) {
      if (name !== TOOL || isError) return;
      const brief = `You had loaded the skill ${display?.summary}. Load it again to go on with it.`;
      await run.pin(`skill:${display?.summary}`, textOf(content), { quiet: true, brief });
    },
  };
}
