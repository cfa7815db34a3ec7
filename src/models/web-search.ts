// A search that the provider runs itself is stored as reasoning. So the loop never takes it for a
// call to run, and it goes back only to the model that made it.
import type {
  LanguageModelV3FunctionTool,
  LanguageModelV3Message,
  LanguageModelV3ProviderTool,
  LanguageModelV3ToolCallPart,
  LanguageModelV3ToolResultPart,
  SharedV3ProviderOptions,
} from '@ai-sdk/provider';
import * as z from 'zod';
import type { AssistantPart, ReasoningPart, WebSearch } from '../core/messages.js';
import type { Endpoint, StreamPart } from './driver.js';
import { readArguments } from './json-text.js';

const NAME = 'web_search';
const MAX_SOURCES = 100;

type SearchEvent = Extract<StreamPart, { type: 'tool-call' | 'tool-result' }>;
type WirePart = LanguageModelV3ToolCallPart | LanguageModelV3ToolResultPart;
type Tools = LanguageModelV3FunctionTool[] | undefined;

/** A request without tools, such as one for a summary, is offered no search either. */
export function wantsSearch({ webSearch }: Endpoint, tools: Tools): boolean {
  return Boolean(webSearch && tools?.every(({ name }) => name !== NAME));
}

export function searchTool(id: LanguageModelV3ProviderTool['id']): LanguageModelV3ProviderTool {
  return { type: 'provider', id, name: NAME, args: {} };
}

/** What a driver yields when it is asked for a search that it cannot offer. */
export const NO_SEARCH: StreamPart = {
  type: 'stream-start',
  warnings: [{ type: 'unsupported', feature: NAME }],
};

/** For a search that the provider reports only as a list of queries. It is not sent back. */
export function unreportedSearch(queries: string[]): StreamPart {
  const input = JSON.stringify({ queries });
  return { type: 'tool-call', toolCallId: '', toolName: NAME, input, providerExecuted: true };
}

/** The call or the result, in the form in which it will be sent back. */
export function toSearchState(event: SearchEvent): { webSearch: WirePart } {
  const { toolCallId, toolName, providerMetadata: providerOptions } = event;
  const common = { toolCallId, toolName, providerOptions };
  if (event.type === 'tool-call') {
    const { input } = readArguments(event.input);
    return { webSearch: { ...common, type: event.type, input, providerExecuted: true } };
  }
  const output = { type: event.isError ? 'error-json' : 'json', value: event.result } as const;
  return { webSearch: { ...common, type: event.type, output } };
}

export function isSearchPart(part: ReasoningPart): boolean {
  return part.opaque?.webSearch !== undefined;
}

/** Turns what `toSearchState` stored back into the provider's calls and results. */
export function withSearchParts(message: LanguageModelV3Message): LanguageModelV3Message {
  if (message.role !== 'assistant') return message;
  const stateOf = (part: { providerOptions?: object }): WirePart | undefined =>
    Object(part.providerOptions).webSearch;
  if (!message.content.some(stateOf)) return message;
  return { ...message, content: message.content.map((part) => stateOf(part) ?? part) };
}

/** A reply that the provider paused goes back as it came, as the prompt's last message. */
export function toPausedMessage(parts: AssistantPart[]): LanguageModelV3Message {
  const content = parts
    .filter((part) => part.type !== 'tool-call')
    .filter((part) => part.type === 'reasoning' || /\S/.test(part.text))
    .map(({ type, text, opaque }) => ({
      type,
      text,
      providerOptions: opaque as SharedV3ProviderOptions,
    }));
  return { role: 'assistant', content };
}

const lenient = <T>(schema: z.ZodType<T>): z.ZodType<T | undefined> =>
  schema.optional().catch(undefined);
const text = lenient(z.string());
const action = z.object({ query: text, queries: lenient(z.array(z.string())), url: text });

/** Anthropic and Gemini put the query in the call, and OpenAI in the result's `action`. */
const details = action
  .extend({
    action: lenient(action),
    sources: lenient(z.array(z.object({ url: text }))),
    errorCode: text,
  })
  .partial()
  .catch({});

/** Adds to `search` whatever a call's arguments or its result tell people. */
export function describeSearch(search: WebSearch, event: SearchEvent): void {
  const data = event.type === 'tool-call' ? readArguments(event.input).input : event.result;
  const { action, sources = [], errorCode, ...call } = details.parse(data);
  const { query, queries = query ? [query] : [], url } = action ?? call;
  search.queries.push(...queries);
  for (const source of [{ url }, ...sources]) addSource(search, source);
  if (event.type === 'tool-result' && event.isError) search.error = errorCode ?? 'failed';
}

export function addSource(
  { sources }: WebSearch,
  { url, title }: { url?: string; title?: string },
): void {
  if (!url) return;
  const known = sources.find((source) => source.url === url);
  if (known && title) known.title ??= title;
  if (!known && sources.length < MAX_SOURCES) sources.push(title ? { url, title } : { url });
}
