import { textContent } from '../core/messages.js';
import type { GenerateOptions, Model } from '../core/model.js';
import type { Limits } from '../models/limits.js';

/** Retries without the usual backoff, because the user is waiting to hear what is wrong. */
export const TEST_LIMITS: Partial<Limits> = { retryDelayMs: 5, longestWaitMs: 5_000 };

/** The agent needs tool calling. Offering a tool makes a server reject a model that lacks it. */
const TOOL = {
  name: 'get_time',
  description: 'Tells the time',
  inputSchema: { type: 'object', properties: {} },
};

/**
 * Sends one small, real request. Returns text such as "provider/id answered in 1.2 s". The effort
 * is that of a run, because many models refuse a request that turns reasoning off.
 */
export async function probeModel(model: Model, options: GenerateOptions): Promise<string> {
  let since = Date.now();
  const messages = [{ role: 'user', content: textContent('Say: ready') } as const];
  const request = { system: 'Answer in one word.', tools: [TOOL], messages };
  const reply = await model.generate(
    { ...request, cacheKey: 'test' },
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
