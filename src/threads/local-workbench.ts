import { savedGoal } from '../coder/work-context.js';
import { TenonError } from '../core/errors.js';
import type { Model } from '../core/model.js';
import type { Store } from '../core/store.js';
import type { Workbench } from '../core/workbench.js';
import { findModel } from '../models/find-model.js';
import { resolveModel } from '../models/resolve-model.js';
import type { OpenProjects } from './open-projects.js';
import type { RunChoices } from './run-choices.js';

/** The workbench of this machine. `adjust` changes `runs`, which each run reads as it starts. */
export function localWorkbench(store: Store, projects: OpenProjects, runs?: RunChoices): Workbench {
  const choices = (): RunChoices => {
    if (runs) return runs;
    throw new TenonError('usage', 'This service has no model to run with.');
  };
  const first = runs?.model;
  const usual = (): Model => choices().model;
  return {
    overview: async () => projects.any().overview(),
    sandbox: async () => projects.any().sandboxState(),
    async briefing() {
      const project = projects.any();
      const goal = await savedGoal(store, project.overview());
      return { goal, instructions: await project.instructionFiles() };
    },
    model: async () => ({ id: usual().id, effort: choices().effort }),
    contextWindow: async (id) => findModel(id, usual).contextWindow(),
    async models() {
      const { modelsInReach } = await import('../models/in-reach.js');
      return [...new Set([usual().id, ...(await modelsInReach(usual().id))])];
    },
    async adjust({ model, effort, permissions }) {
      if (model) {
        // The first may have fallbacks, and the window that the user set for it.
        choices().model = model === first?.id ? first : resolveModel(model);
        choices().chosen = { ...choices().chosen, model: true };
      }
      if (effort) {
        choices().effort = effort;
        choices().chosen = { ...choices().chosen, effort: true };
      }
      if (permissions) projects.setPermissions(permissions);
    },
    files: async () => projects.any().files(),
    async diff(threadId) {
      const log = threadId ? await store.read(threadId, 0) : [];
      return projects.any().diff([...new Set(log.map(({ runId }) => runId))]);
    },
    servers: async () => projects.any().serverStates(),
  };
}
