import { codeOf, messageOf, TenonError } from '../core/errors.js';
import type { GenerateOptions, Model, ModelReply, ModelRequest } from '../core/model.js';

const FIRST_OF_CHAIN = new WeakMap<Model, Model>();

/**
 * Tries models in order, and stays on the one that answered, whose cache is then warm. When that
 * one fails in turn, all the others are tried again. `warnings` go out with the first request.
 */
export function withFallbacks(models: readonly [Model, ...Model[]], warnings: string[]): Model {
  const pendingWarnings = [...warnings];
  let current = models[0];

  async function generate(request: ModelRequest, options: GenerateOptions): Promise<ModelReply> {
    const { signal, onEvent } = options;
    for (const text of pendingWarnings.splice(0)) onEvent({ type: 'warning', text });
    const preferred = current;
    const errors: unknown[] = [];

    for (const model of [preferred, ...models.filter((other) => other !== preferred)]) {
      if (errors.length > 0) {
        const reason = `${messageOf(errors.at(-1))} Trying ${model.id}.`;
        onEvent({ type: 'model.retrying', reason, delayMs: 0 });
      }
      try {
        const reply = await model.generate(request, options);
        switchTo(model, options);
        return reply;
      } catch (error) {
        if (signal.aborted) throw error;
        if (codeOf(error) === 'context-overflow') {
          // The caller compacts to `contextWindow()`, which must be this model's.
          switchTo(model, options);
          throw error;
        }
        errors.push(error);
      }
    }
    if (errors.length === 1) throw errors[0];
    const reasons = errors.map((error) => `\n- ${messageOf(error)}`).join('');
    throw new TenonError('model', `Every model failed.${reasons}`);
  }

  function switchTo(model: Model, { onEvent }: GenerateOptions): void {
    if (model === current) return;
    onEvent({ type: 'warning', text: `${current.id} failed, so ${model.id} has taken over.` });
    current = model;
  }

  const chain = { id: current.id, contextWindow: () => current.contextWindow(), generate };
  FIRST_OF_CHAIN.set(chain, models[0]);
  return chain;
}

/** The first model of a fallback chain. Any other model is returned as it is. */
export function withoutFallbacks(model: Model): Model {
  const first = FIRST_OF_CHAIN.get(model);
  return first ? withoutFallbacks(first) : model;
}
