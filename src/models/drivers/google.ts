import { createGoogleGenerativeAI } from '@ai-sdk/google';
import type { JSONObject } from '@ai-sdk/provider';
import type { Effort } from '../../core/model.js';
import {
  type Driver,
  type DriverCall,
  type Endpoint,
  type StreamPart,
  stateOf,
  USUAL_CALL_ID,
} from '../driver.js';
import { nearestEffort } from '../facts.js';
import { parseModelName } from '../model-name.js';
import { NO_SEARCH, unreportedSearch, wantsSearch } from '../web-search.js';
import { eventStreamFetch } from './event-stream.js';
import { effortLevels, named, WEB_SEARCH, withOptionalFields } from './optional-fields.js';

/** For Gemini 2.5. Its Pro model cannot stop thinking, and takes no budget below 128. */
const BUDGETS: Partial<Record<Effort, number>> = { none: 128, low: 2048, medium: 8192 };
const MAX_BUDGET = 24_576;

const THINKING = 'generationConfig.thinkingConfig';
const OPTIONAL = [
  // Vertex AI searches without this field, and refuses it.
  named('toolConfig.includeServerSideToolInvocations'),
  WEB_SEARCH,
  ...effortLevels(`${THINKING}.thinkingLevel`, /thinking.?level/i),
  { name: 'the settings for thinking', error: /thinking|budget/i, paths: [THINKING] },
];

/** How a model is told how hard to think. Gemini 3 brought levels, and much else. */
type Thinking = 'none' | 'budget' | 'level';

export function createDriver(endpoint: Endpoint): Driver {
  const { modelId, like = modelId, baseUrl, key } = endpoint;
  const fetch = withOptionalFields(eventStreamFetch(endpoint), OPTIONAL);
  const thinking = thinkingOf(like);
  return {
    dialect: {
      callId: USUAL_CALL_ID,
      imagesInResults: thinking === 'level',
      // For a call without a signature, the provider's package sends Google's placeholder.
      replays: (part) => part.text !== '' && Boolean(stateOf(part, 'google', 'thoughtSignature')),
    },
    async *stream(call) {
      const { prompt, tools, maxOutputTokens, abortSignal } = call;
      // Models before Gemini 3 cannot have both a search and tools.
      const searches = wantsSearch(endpoint, tools) && thinking === 'level';
      if (wantsSearch(endpoint, tools) && !searches) yield NO_SEARCH;
      const model = createGoogleGenerativeAI({
        baseURL: baseUrl,
        apiKey: key,
        fetch: (url, init) =>
          fetch(url, { ...init, body: withTools(String(init?.body), tools, searches) }),
      })(like);
      const thinkingConfig = thinkingFor(thinking, like, call);
      const result = await model.doStream({
        prompt,
        maxOutputTokens,
        providerOptions: { google: { thinkingConfig } },
        abortSignal,
      });
      yield* settled(result.stream);
    },
  };
}

/**
 * The provider's package would turn schemas into Gemini's subset of OpenAPI, which cannot express
 * many of them. Gemini also takes JSON Schema as it is, so the tools are added afterwards.
 */
function withTools(json: string, tools: DriverCall['tools'], searches: boolean): string {
  if (!tools) return json;
  const functionDeclarations = tools.map(({ name, description, inputSchema }) => ({
    name,
    description,
    parametersJsonSchema: inputSchema,
  }));
  const body = JSON.parse(json);
  body.tools = [{ functionDeclarations }, ...(searches ? [{ googleSearch: {} }] : [])];
  if (searches) body.toolConfig = { includeServerSideToolInvocations: true };
  // Gemini expects a result under `output`, where the package has `name` and `content`.
  for (const { parts } of body.contents) {
    for (const { functionResponse: result } of parts) {
      if (result) result.response = { output: result.response.content };
    }
  }
  return JSON.stringify(body);
}

/** Reads what Gemini reports only at the end of a reply. */
async function* settled(parts: AsyncIterable<StreamPart>): AsyncIterable<StreamPart> {
  const calls = { own: 0, searches: 0 };
  const sources: StreamPart[] = [];
  for await (const part of parts) {
    if (part.type === 'tool-call') calls[part.providerExecuted ? 'searches' : 'own']++;
    if (part.type === 'source') sources.push(part);
    else if (part.type !== 'finish') yield part;
    else {
      const queries = Object(part.providerMetadata?.google?.groundingMetadata).webSearchQueries;
      if (calls.searches === 0 && queries?.length > 0) yield unreportedSearch(queries);
      yield* sources;
      // A call of a tool that is not in the request's list is for the loop to run or to refuse.
      const isUnlisted = part.finishReason.raw === 'UNEXPECTED_TOOL_CALL' && calls.own > 0;
      yield isUnlisted ? { ...part, finishReason: { unified: 'tool-calls', raw: 'STOP' } } : part;
    }
  }
}

function thinkingOf(id: string): Thinking {
  const name = parseModelName(id);
  if (name?.family !== 'gemini') return 'none';
  // A name without a version, such as gemini-flash-latest, is a current model's.
  if (name.version >= 300 || name.version === 0) return 'level';
  return name.version === 205 ? 'budget' : 'none';
}

function thinkingFor(
  thinking: Thinking,
  id: string,
  { effort, facts }: DriverCall,
): JSONObject | undefined {
  if (!effort) return thinking === 'none' ? undefined : { includeThoughts: true };
  if (thinking === 'budget') {
    const canStop = effort === 'none' && !id.includes('pro');
    if (canStop) return { thinkingBudget: 0 };
    return { includeThoughts: true, thinkingBudget: BUDGETS[effort] ?? MAX_BUDGET };
  }
  const levels = facts.efforts?.filter((level) => level !== 'none') ?? ['low', 'medium', 'high'];
  return { includeThoughts: true, thinkingLevel: nearestEffort(effort, levels) };
}
