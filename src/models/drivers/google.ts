import { createGoogleGenerativeAI } from '@ai-sdk/google';
import type { JSONObject } from '@ai-sdk/provider';
import type { Effort } from '../../core/model.js';
import { type Driver, type DriverCall, type Endpoint, stateOf, USUAL_CALL_ID } from '../driver.js';
import { nearestEffort } from '../facts.js';
import { eventStreamFetch } from './event-stream.js';

/** For Gemini 2.5. Its Pro model cannot stop thinking, and takes no budget below 128. */
const BUDGETS: Partial<Record<Effort, number>> = { none: 128, low: 2048, medium: 8192 };
const MAX_BUDGET = 24_576;

export function createDriver(endpoint: Endpoint): Driver {
  const { modelId, baseUrl, key } = endpoint;
  const fetch = eventStreamFetch(endpoint);
  return {
    dialect: {
      callId: USUAL_CALL_ID,
      imagesInResults: /^gemini-(?![12]\b)/.test(modelId),
      // For a call without a signature, the provider's package sends Google's placeholder.
      replays: (part) => part.text !== '' && Boolean(stateOf(part, 'google', 'thoughtSignature')),
    },
    async *stream(call) {
      const { prompt, tools, maxOutputTokens, abortSignal } = call;
      const model = createGoogleGenerativeAI({
        baseURL: baseUrl,
        apiKey: key,
        fetch: (url, init) => fetch(url, { ...init, body: withTools(String(init?.body), tools) }),
      })(modelId);
      const providerOptions = { google: { thinkingConfig: thinkingFor(modelId, call) } };
      const result = await model.doStream({
        prompt,
        maxOutputTokens,
        providerOptions,
        abortSignal,
      });
      yield* result.stream;
    },
  };
}

/**
 * The provider's package would turn schemas into Gemini's subset of OpenAPI, which cannot express
 * many of them. Gemini also takes JSON Schema as it is, so the tools are added afterwards.
 */
function withTools(body: string, tools: DriverCall['tools']): string {
  if (!tools) return body;
  const functionDeclarations = tools.map(({ name, description, inputSchema }) => ({
    name,
    description,
    parametersJsonSchema: inputSchema,
  }));
  return `{"tools":${JSON.stringify([{ functionDeclarations }])},${body.slice(1)}`;
}

function thinkingFor(modelId: string, { effort, facts }: DriverCall): JSONObject | undefined {
  if (!/^gemini-(?!1\b|2\.0)/.test(modelId)) return undefined;
  if (!effort) return { includeThoughts: true };
  if (modelId.startsWith('gemini-2')) {
    const canStop = effort === 'none' && !modelId.includes('pro');
    if (canStop) return { thinkingBudget: 0 };
    return { includeThoughts: true, thinkingBudget: BUDGETS[effort] ?? MAX_BUDGET };
  }
  const levels = facts.efforts?.filter((level) => level !== 'none') ?? ['low', 'medium', 'high'];
  return { includeThoughts: true, thinkingLevel: nearestEffort(effort, levels) };
}
