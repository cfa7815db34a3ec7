import type { LanguageModelV3 } from '@ai-sdk/provider';
import type { AiSdkModel } from '../../core/model.js';
import { type Driver, portableCallId } from '../driver.js';

/**
 * The user's own AI SDK model. Its provider is unknown, so prompts use only what every provider
 * accepts.
 */
export function createDriver(model: AiSdkModel): Driver {
  return {
    dialect: { callId: portableCallId(model.modelId), replays: () => true },
    async *stream({ prompt, tools, maxOutputTokens, abortSignal }) {
      const call = { prompt, tools, maxOutputTokens, abortSignal };
      const { stream } = await (model as LanguageModelV3).doStream(call);
      yield* stream;
    },
  };
}
