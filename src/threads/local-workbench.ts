import type { Threads } from '../core/threads.js';
import type { Overview, Workbench } from '../core/workbench.js';
import type { ModelDesk } from './model-desk.js';
import type { OpenProjects } from './open-projects.js';

/** The data that comes from the process that runs the loop, which may be a server. */
interface LoopSide extends ModelDesk, Pick<Threads, 'read'> {
  goal(branch: Overview): Promise<string | undefined>;
}

/** Reads and changes the project on this machine. */
export function localWorkbench(projects: OpenProjects, loop: LoopSide): Workbench {
  const { model, models, contextWindow } = loop;
  return {
    model,
    models,
    contextWindow,
    overview: async () => projects.any().overview(),
    sandbox: async () => projects.any().sandboxState(),
    async briefing() {
      const project = projects.any();
      const goal = await loop.goal(project.overview());
      return { goal, instructions: await project.instructionFiles() };
    },
    async adjust(changes) {
      await loop.adjust(changes);
      if (changes.permissions) projects.setPermissions(changes.permissions);
    },
    addFolder: async (folder) => projects.addFolder(folder),
    mask: async (text) => projects.any().mask(text),
    files: async () => projects.any().files(),
    async diff(threadId) {
      const log = threadId ? await loop.read(threadId) : [];
      return projects.any().diff([...new Set(log.map(({ runId }) => runId))]);
    },
    servers: async () => projects.any().serverStates(),
  };
}
