import { createOpenAICompatible } from '@ai-sdk/openai-compatible';
import type { LanguageModelV3Message } from '@ai-sdk/provider';
import { type Driver, type Endpoint, portableCallId } from '../driver.js';
import { nearestEffort } from '../facts.js';
import { repairChatStream } from './chat-stream.js';
import { eventStreamFetch } from './event-stream.js';

const NAME = 'openaiCompatible';

export function createDriver(endpoint: Endpoint): Driver {
  const { modelId, baseUrl, key } = endpoint;
  const needsReasoning = /deepseek/i.test(`${baseUrl} ${modelId}`);

  /**
   * The field that each response's reasoning came in, keyed by the request's signal. Servers use
   * `reasoning` or `reasoning_content`, and may reject the other name.
   */
  const fields = new WeakMap<object, string>();
  async function* noteField(
    events: AsyncIterable<string>,
    signal: AbortSignal | undefined,
  ): AsyncIterable<string> {
    for await (const data of repairChatStream(events)) {
      const [, field] = /"(reasoning(?:_content)?)"\s*:\s*"[^"]/.exec(data) ?? [];
      if (field && signal) fields.set(signal, field);
      yield data;
    }
  }
  const fetch = eventStreamFetch(endpoint, noteField);
  // Created once, because creating it compiles its schemas.
  const model = createOpenAICompatible({
    name: NAME,
    baseURL: baseUrl,
    apiKey: key,
    includeUsage: true,
    fetch,
  })(modelId);

  return {
    dialect: { callId: portableCallId(modelId), joinsText: true, replays: () => true },
    async *stream({ prompt, tools, maxOutputTokens, effort, abortSignal }) {
      const reasoningEffort = nearestEffort(effort, ['none', 'low', 'medium', 'high']);
      const { stream } = await model.doStream({
        prompt: prompt.map((message) => withReasoningField(message, needsReasoning)),
        tools,
        maxOutputTokens,
        providerOptions: { [NAME]: { reasoningEffort } },
        abortSignal,
      });
      for await (const part of stream) {
        const field = fields.get(abortSignal) ?? 'reasoning_content';
        if (part.type === 'reasoning-end') yield { ...part, providerMetadata: { chat: { field } } };
        else if (part.type === 'tool-call' && part.providerMetadata?.[NAME]) {
          // Gemini's signature is read under one name, and written back only from another.
          yield { ...part, providerMetadata: { google: part.providerMetadata[NAME] } };
        } else yield part;
      }
    },
  };
}

/** Reasoning goes back in the field it came in. DeepSeek wants it in every reply, even if empty. */
function withReasoningField(
  message: LanguageModelV3Message,
  isRequired: boolean,
): LanguageModelV3Message {
  if (message.role !== 'assistant') return message;
  const reasoning = message.content.filter((part) => part.type === 'reasoning');
  if (reasoning.length === 0 && !isRequired) return message;
  const field = String(reasoning[0]?.providerOptions?.chat?.field ?? 'reasoning_content');
  return {
    role: 'assistant',
    content: message.content.filter((part) => part.type !== 'reasoning'),
    providerOptions: { [NAME]: { [field]: reasoning.map((part) => part.text).join('') } },
  };
}
