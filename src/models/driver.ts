// The seam between what all models share and what one provider needs. It uses the AI SDK's types.
import type {
  LanguageModelV3FunctionTool,
  LanguageModelV3Message,
  LanguageModelV3StreamPart,
} from '@ai-sdk/provider';
import type { AssistantMessage, ReasoningPart } from '../core/messages.js';
import type { Effort } from '../core/model.js';
import type { ModelFacts } from './facts.js';

export type StreamPart = LanguageModelV3StreamPart;

/** Where one model is served. */
export interface Endpoint {
  modelId: string;
  /** With the API's version, and without a trailing slash. */
  baseUrl: string;
  key?: string;
  /** The variables that are set, trimmed. */
  env: Record<string, string>;
}

/** What a provider accepts in a prompt. */
export interface Dialect {
  /** A call id that does not match is replaced with nine letters and digits. */
  callId: RegExp;
  /** Otherwise a result's images follow in a user message. */
  imagesInResults?: boolean;
  /** For servers that want a message's text as one string. */
  joinsText?: boolean;
  /** Whether the model's own reasoning is complete enough to be sent back. */
  replays(part: ReasoningPart, message: AssistantMessage): boolean;
}

/** One attempt at a reply. */
export interface DriverCall {
  prompt: LanguageModelV3Message[];
  tools?: LanguageModelV3FunctionTool[];
  maxOutputTokens?: number;
  abortSignal: AbortSignal;
  /** A level that the model has, as far as is known. */
  effort?: Effort;
  cacheKey: string;
  facts: ModelFacts & { window: number };
}

export interface Driver {
  dialect: Dialect;
  stream(call: DriverCall): AsyncIterable<StreamPart>;
}

/** The ids that the vendors' own APIs take. */
export const USUAL_CALL_ID = /^[\w-]{1,64}$/;

/** The ids that every Chat Completions server takes. Mistral's models are stricter. */
export function portableCallId(modelId: string): RegExp {
  return /[sx]tral/i.test(modelId) ? /^[a-zA-Z0-9]{9}$/ : /^[\w-]{1,40}$/;
}

/** One field of the state that an AI SDK provider keeps on a part, under its own name. */
export function stateOf(part: ReasoningPart, provider: string, field: string): unknown {
  return Object(part.opaque?.[provider])[field];
}
