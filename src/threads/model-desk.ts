import { TenonError } from '../core/errors.js';
import type { Model } from '../core/model.js';
import type { Workbench } from '../core/workbench.js';
import { findModel } from '../models/find-model.js';
import { resolveModel } from '../models/resolve-model.js';
import type { RunChoices } from './run-choices.js';

/** The part of a workbench that is wherever the provider keys are. */
export type ModelDesk = Pick<Workbench, 'model' | 'models' | 'contextWindow' | 'adjust'>;

/** That of this machine. `adjust` changes `runs`, which each run reads as it starts. */
export function ownModelDesk(runs: RunChoices | undefined): ModelDesk {
  const choices = (): RunChoices => {
    if (runs) return runs;
    throw new TenonError('usage', 'This service has no model to run with.');
  };
  const first = runs?.model;
  const usual = (): Model => choices().model;
  return {
    model: async () => ({ id: usual().id, effort: choices().effort }),
    contextWindow: async (id) => findModel(id, usual).contextWindow(),
    async models() {
      const { modelsInReach } = await import('../models/in-reach.js');
      return [...new Set([usual().id, ...(await modelsInReach(usual().id))])];
    },
    async adjust({ model, effort }) {
      if (model) {
        // The first may have fallbacks, and the window that the user set for it.
        choices().model = model === first?.id ? first : resolveModel(model);
        choices().chosen = { ...choices().chosen, model: true };
      }
      if (effort) {
        choices().effort = effort;
        choices().chosen = { ...choices().chosen, effort: true };
      }
    },
  };
}
