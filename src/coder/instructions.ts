import type { Processor } from '../core/processor.js';
import type { Instruction, Project } from '../core/project.js';
import type { Run } from '../core/run.js';
import { described } from './described.js';

const PREFIX = 'instructions:';

/** Gives the model `AGENTS.md` and the project's other instruction files. */
export function projectInstructions(project: Project): Processor {
  return {
    name: 'instructions',
    start: async (_setup, run) =>
      replaceInstructions((await described(project, run)).instructions, run),
  };
}

/** Gives the model each file that is new to it or has changed. */
export async function pinInstructions(files: readonly Instruction[], run: Run): Promise<void> {
  for (const { path, text, appliesTo } of files) {
    const scope = appliesTo === undefined ? '' : `, for work on ${appliesTo}`;
    const heading = `Instructions from ${path}${scope} (these replace any earlier version):`;
    // A thread can gather more scoped files than any window holds, so these can give way.
    const brief = appliesTo && `Before you work on ${appliesTo}, read the instructions in ${path}.`;
    await run.pin(PREFIX + path, `${heading}\n\n${text}`, { brief });
  }
}

/** Makes `files` the whole set: the model also hears of those that are gone. */
async function replaceInstructions(files: readonly Instruction[], run: Run): Promise<void> {
  const current = new Set(files.map(({ path }) => PREFIX + path));
  for (const key of [...run.conversation.pins.keys()]) {
    if (!key.startsWith(PREFIX) || current.has(key)) continue;
    await run.unpin(key, `The instructions from ${key.slice(PREFIX.length)} no longer apply.`);
  }
  await pinInstructions(files, run);
}
