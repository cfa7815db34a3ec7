// A driver sends one request in one provider's format. Retries, deadlines and costs are shared code.
import type {
  LanguageModelV3FunctionTool,
  LanguageModelV3Message,
  LanguageModelV3StreamPart,
} from '@ai-sdk/provider';
import type { AssistantMessage, ReasoningPart } from '../core/messages.js';
import type { Effort } from '../core/model.js';
import type { HttpResponse } from '../system/http.js';
import type { ModelFacts } from './facts.js';

export type StreamPart = LanguageModelV3StreamPart;

export interface WireRequest {
  url: string;
  headers: Record<string, string>;
  body: string;
  /** The caller's deadlines abort this signal. The request has no timeout of its own. */
  signal?: AbortSignal;
}

/** Sends a request to a model. Throws a `Failure` if the status is not a success. */
export type Transport = (request: WireRequest) => Promise<HttpResponse>;

/** Where one model is served. */
export interface Endpoint {
  /** The name that the server knows the model by, such as a deployment's. */
  modelId: string;
  /** The known model that this one stands for. Choose a request's fields by `like ?? modelId`. */
  like?: string;
  /** With the API's version, and without a trailing slash. */
  baseUrl: string;
  /** Only for AI SDK packages, which insist on a key. The one that is sent is in `headers`. */
  key: string;
  /**
   * What every request carries, credentials included, by lower-case name. `post` adds these in
   * place of any credentials that a package has set, so a driver need not.
   */
  headers: Record<string, string>;
  /** Whether to get credentials from the user's cloud account, for want of a key. */
  signsIn?: boolean;
  /** Carries the requests in place of a plain POST. It turns a vendor's request into a cloud's. */
  transport?: Transport;
  /** Whether to offer the model its provider's own web search. */
  webSearch?: boolean;
  /** The variables that are set, trimmed. */
  env: Record<string, string>;
}

/** What a provider accepts in a prompt. */
export interface Dialect {
  /** A call id that does not match is replaced with nine letters and digits. */
  callId: RegExp;
  /** Whether a tool result may hold images. If not, they follow in a user message. */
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
  /** Already mapped to a level that the model supports, if its levels are known. */
  effort?: Effort;
  cacheKey: string;
  facts: ModelFacts & { window: number };
}

export interface Driver {
  dialect: Dialect;
  stream(call: DriverCall): AsyncIterable<StreamPart>;
}

/** The tool call ids that the vendors' own APIs accept. */
export const USUAL_CALL_ID = /^[\w-]{1,64}$/;

/** The tool call ids that every Chat Completions server accepts. Mistral's models are stricter. */
export function portableCallId(modelId: string): RegExp {
  return /[sx]tral/i.test(modelId) ? /^[a-zA-Z0-9]{9}$/ : /^[\w-]{1,40}$/;
}

/** One field of the state that an AI SDK provider keeps on a part, under its own name. */
export function stateOf(part: ReasoningPart, provider: string, field: string): unknown {
  return Object(part.opaque?.[provider])[field];
}
