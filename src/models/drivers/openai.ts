import { createOpenAI } from '@ai-sdk/openai';
import type { LanguageModelV3CallOptions } from '@ai-sdk/provider';
import type { AssistantMessage, ReasoningPart } from '../../core/messages.js';
import { type Driver, type DriverCall, type Endpoint, stateOf, USUAL_CALL_ID } from '../driver.js';
import { searchTool, wantsSearch } from '../web-search.js';
import { sessionId } from './caching.js';
import { eventStreamFetch } from './event-stream.js';
import {
  hasCustomTools,
  isPatchTool,
  toCustomTool,
  withPatchesAsJson,
  withPatchesAsText,
} from './freeform-patch.js';
import { effortLevels, named, WEB_SEARCH, withOptionalFields } from './optional-fields.js';

const OPTIONAL = [
  // OpenAI gives summaries only to verified organizations.
  { name: 'reasoning summaries', error: /reasoning.summar/i, paths: ['reasoning.summary'] },
  WEB_SEARCH,
  named('prompt_cache_key'),
  { name: 'encrypted reasoning', error: /\binclude['"\\]|encrypted.content/i, paths: ['include'] },
  { ...named('max_output_tokens'), error: /(unsupported|unknown) parameter\W+max_output_tokens/i },
  ...effortLevels('reasoning'),
];

export function createDriver(endpoint: Endpoint): Driver {
  const { modelId, like, baseUrl, key } = endpoint;
  const model = createOpenAI({
    baseURL: baseUrl,
    apiKey: key,
    fetch: withOptionalFields(eventStreamFetch(endpoint), OPTIONAL),
  }).responses(like ?? modelId);

  return {
    dialect: { callId: USUAL_CALL_ID, imagesInResults: true, replays: isEncrypted },
    async *stream(call) {
      const { prompt, tools, maxOutputTokens, effort, cacheKey, abortSignal } = call;
      // Models that do not reason are older than custom tools.
      const isFreeform =
        hasCustomTools(baseUrl) && Boolean(call.facts.efforts?.length && tools?.some(isPatchTool));
      const openai = {
        store: false,
        promptCacheKey: sessionId(cacheKey),
        // Otherwise the package decides by the model's name, and drops the effort of a deployment.
        forceReasoning: effort ? true : undefined,
        reasoningEffort: effort,
        reasoningSummary: effort === 'none' ? null : 'auto',
      };
      const { stream } = await model.doStream({
        prompt: isFreeform ? prompt.map(withPatchesAsText) : prompt,
        tools: toolsFor(endpoint, call, isFreeform),
        maxOutputTokens,
        headers: { 'session-id': openai.promptCacheKey },
        providerOptions: { openai },
        abortSignal,
      });
      yield* isFreeform ? withPatchesAsJson(stream) : stream;
    },
  };
}

function toolsFor(
  endpoint: Endpoint,
  { tools }: DriverCall,
  isFreeform: boolean,
): LanguageModelV3CallOptions['tools'] {
  // Left unset, strict mode is tried first, and makes every optional argument required.
  const own = (tools ?? []).map((tool) =>
    isFreeform && isPatchTool(tool) ? toCustomTool(tool) : { ...tool, strict: false },
  );
  return wantsSearch(endpoint, tools) ? [...own, searchTool('openai.web_search')] : own;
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
