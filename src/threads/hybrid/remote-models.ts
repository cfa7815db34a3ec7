import type { TenonClient } from '../../api/client.js';
import type { RunOptions } from '../../api/schemas.js';
import type { ModelControls } from '../model-controls.js';

/** A server's models. `adjust` changes `options`, which go along with each message. */
export function remoteModels(client: TenonClient, options: RunOptions): ModelControls {
  const named = (name?: string) => client.request('getModel', { query: { name } });
  return {
    model: async () => ({ id: (await named(options.model?.join())).id, effort: options.effort }),
    models: async () => (await client.request('listModels')).models,
    contextWindow: async (id) => options.contextWindow ?? (await named(id)).contextWindow,
    async adjust({ model, effort }) {
      if (model) {
        await named(model);
        Object.assign(options, {
          model: [model],
          contextWindow: undefined,
          chosen: { ...options.chosen, model: true },
        });
      }
      if (effort) Object.assign(options, { effort, chosen: { ...options.chosen, effort: true } });
    },
  };
}
