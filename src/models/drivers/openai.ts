import { createOpenAI } from '@ai-sdk/openai';
import { messageOf } from '../../core/errors.js';
import type { AssistantMessage, ReasoningPart } from '../../core/messages.js';
import { digest } from '../call-ids.js';
import {
  type Driver,
  type DriverCall,
  type Endpoint,
  type StreamPart,
  stateOf,
  USUAL_CALL_ID,
} from '../driver.js';
import { eventStreamFetch } from './event-stream.js';

export function createDriver(endpoint: Endpoint): Driver {
  const { modelId, baseUrl, key, env } = endpoint;
  const model = createOpenAI({
    baseURL: baseUrl,
    apiKey: key,
    organization: env.OPENAI_ORG_ID,
    project: env.OPENAI_PROJECT_ID,
    fetch: eventStreamFetch(endpoint),
  }).responses(modelId);

  let getsSummaries = true;

  async function open(call: DriverCall): Promise<AsyncIterable<StreamPart>> {
    const { prompt, tools, maxOutputTokens, effort, cacheKey, abortSignal } = call;
    // The provider's package asks for encrypted reasoning, and drops what the model cannot take.
    const openai = {
      store: false,
      promptCacheKey: cacheKey.length > 64 ? cacheKey.slice(0, 55) + digest(cacheKey) : cacheKey,
      reasoningEffort: effort,
      reasoningSummary: getsSummaries && effort !== 'none' ? 'auto' : null,
    };
    try {
      const { stream } = await model.doStream({
        prompt,
        // Left unset, strict mode is tried first, and makes every optional argument required.
        tools: tools?.map((tool) => ({ ...tool, strict: false })),
        maxOutputTokens,
        providerOptions: { openai },
        abortSignal,
      });
      return stream;
    } catch (error) {
      // OpenAI gives summaries only to verified organizations, and the model works without them.
      if (!openai.reasoningSummary || !/reasoning.summar/i.test(messageOf(error))) throw error;
      getsSummaries = false;
      return open(call);
    }
  }

  return {
    dialect: { callId: USUAL_CALL_ID, imagesInResults: true, replays: isEncrypted },
    async *stream(call) {
      yield* await open(call);
    },
  };
}

/** An item has a part for each of its summaries, and only the last holds the encrypted content. */
function isEncrypted(part: ReasoningPart, message: AssistantMessage): boolean {
  const item = stateOf(part, 'openai', 'itemId');
  return message.content.some(
    (other) =>
      other.type === 'reasoning' &&
      stateOf(other, 'openai', 'itemId') === item &&
      Boolean(stateOf(other, 'openai', 'reasoningEncryptedContent')),
  );
}
