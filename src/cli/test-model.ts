import { textContent } from '../core/messages.js';
import type { GenerateOptions, Model } from '../core/model.js';
import type { Limits } from '../models/limits.js';

/** Someone is waiting to hear what is wrong, so the retries follow one another at once. */
export const TEST_LIMITS: Partial<Limits> = { retryDelayMs: 5, longestWaitMs: 5_000 };

/** A server refuses this if its model cannot call tools, which the agent could not do without. */
const TOOL = {
  name: 'get_time',
  description: 'Tells the time',
  inputSchema: { type: 'object', properties: {} },
};

/** One small, real request. Gives the model that answered, and the seconds that it took. */
export async function testModel(model: Model, options: GenerateOptions): Promise<string> {
  let since = Date.now();
  const messages = [{ role: 'user', content: textContent('Say: ready') } as const];
  const request = { system: 'Answer in one word.', tools: [TOOL], messages };
  const reply = await model.generate(
    { ...request, cacheKey: 'test', effort: 'none' },
    {
      signal: options.signal,
      onEvent(event) {
        if (event.type === 'model.preparing') since = Date.now();
        options.onEvent(event);
      },
    },
  );
  return `${reply.model} answered in ${((Date.now() - since) / 1_000).toFixed(1)} s`;
}
