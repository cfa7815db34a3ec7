import { TenonError } from '../core/errors.js';
import type { Model } from '../core/model.js';
import type { ProjectControls } from '../core/project-controls.js';
import { findModel } from '../models/find-model.js';
import { resolveModel } from '../models/resolve-model.js';
import type { RunChoices } from './run-choices.js';

/** Reads and changes the model. This runs where the provider keys are: here, or on a server. */
export type ModelControls = Pick<ProjectControls, 'model' | 'models' | 'contextWindow' | 'adjust'>;

/** Uses this machine's keys. `adjust` changes `runs`, which each run reads as it starts. */
export function localModelControls(runs: RunChoices | undefined): ModelControls {
  const choices = (): RunChoices => {
    if (runs) return runs;
    throw new TenonError('usage', 'This service has no model to run with.');
  };
  const initial = runs?.model;
  const usual = (): Model => choices().model;
  return {
    model: async () => ({ id: usual().id, effort: choices().effort }),
    contextWindow: async (id) => findModel(id, usual).contextWindow(),
    async models() {
      const { findUsableModels } = await import('../models/find-models.js');
      return [...new Set([usual().id, ...(await findUsableModels(usual().id))])];
    },
    async adjust({ model, effort }) {
      if (model) {
        // The initial model keeps its fallbacks and the context window that the user set.
        choices().model = model === initial?.id ? initial : resolveModel(model);
        choices().chosen = { ...choices().chosen, model: true };
      }
      if (effort) {
        choices().effort = effort;
        choices().chosen = { ...choices().chosen, effort: true };
      }
    },
  };
}
