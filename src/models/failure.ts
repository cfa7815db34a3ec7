// Classifies a failed request by its status, error codes and message, to decide whether to retry.

import { messageOf } from '../core/errors.js';
import { isObject } from '../core/json.js';
import { HttpError } from '../system/http.js';
import { tryParse } from './json-text.js';

export type FailureKind =
  | 'transient'
  | 'unreachable'
  | 'stalled'
  | 'overflow'
  | 'key'
  | 'quota'
  | 'not-found'
  | 'permanent';

interface Hints {
  /** How long the server asked us to wait. */
  waitMs?: number;
  /** What the server seems to reject in the prompt. `signature` covers all opaque reasoning. */
  rejected?: 'image' | 'signature';
}

export class Failure extends Error {
  override name = 'Failure';
  readonly kind: FailureKind;
  readonly hints: Hints;

  constructor(kind: FailureKind, message: string, hints: Hints = {}) {
    super(message);
    this.kind = kind;
    this.hints = hints;
  }
}

export const unfinished = (): Failure =>
  new Failure('transient', 'the reply ended without a finish marker');

type ResponseHeaders = Record<string, string | string[] | undefined>;

const anyOf = (...patterns: string[]): RegExp => new RegExp(patterns.join('|'), 'i');

// The word "quota" is not enough: Gemini uses it for temporary rate limits too.
const EXHAUSTED = anyOf(
  'insufficient_quota',
  'credit_balance_exhausted',
  'credit balance is too low',
  '(spend|usage)_limit_(exceeded|reached)',
  '"quotaId":\\s*"\\w*PerDay',
);
const OVERFLOW = anyOf(
  'context_length_exceeded',
  'exceed_context_size',
  'prompt (is )?too long',
  'maximum (context|prompt) length',
  'exceeds? (the )?(available )?context',
  'exceeds the maximum number of tokens',
  'greater than the context length',
  'longer than the maximum model length',
);
const SIGNATURE = anyOf(
  '(thinking|thought).{0,40}signature',
  'signature.{0,40}(thinking|thought)',
  'bound to a different conversation',
  'thinking.{0,80}cannot be modified',
  'encrypted.content',
  'items are not persisted',
);
const IMAGE = /image|multi-?modal|\bvision\b/i;
const BAD_KEY = /authentication_error|invalid_api_key|API_KEY_INVALID/;
const BAD_REQUEST = /invalid_request|invalid_prompt|invalid_argument|permission_error/i;

/** Classifies an error body. An error that arrives inside a stream has no `status`. */
export function failureFrom(body: string, status?: number, headers: ResponseHeaders = {}): Failure {
  const { message, code } = detailsOf(body);
  let kind = kindOf(body, status ?? code);
  const shouldRetry = headers['x-should-retry'];
  if (shouldRetry === 'true' && kind === 'permanent') kind = 'transient';
  if (shouldRetry === 'false' && kind === 'transient') kind = 'permanent';
  const said = headers.location ? `redirected to ${headers.location}` : message;
  const text = [status && `HTTP ${status}`, said].filter(Boolean).join(', ');
  const rejected = rejectedIn(body, kind, status ?? code);
  return new Failure(kind, text, { waitMs: requestedWait(headers, body), rejected });
}

function kindOf(body: string, status: number | undefined): FailureKind {
  if (status === 402 || EXHAUSTED.test(body)) return 'quota';
  if (status === 429) return 'transient';
  if (status === 401 || BAD_KEY.test(body)) return 'key';
  if (status === 413 || OVERFLOW.test(body)) return 'overflow';
  if (status === 404) return 'not-found';
  if (status === undefined) return BAD_REQUEST.test(body) ? 'permanent' : 'transient';
  return status === 408 || status === 409 || status >= 500 ? 'transient' : 'permanent';
}

function rejectedIn(
  body: string,
  kind: FailureKind,
  status: number | undefined,
): Hints['rejected'] {
  // llama.cpp and Ollama refuse an image with a 500, and OpenRouter with a 404.
  const isRefusal = kind === 'permanent' || kind === 'not-found' || status === 500;
  if (!isRefusal) return undefined;
  if (SIGNATURE.test(body)) return 'signature';
  return IMAGE.test(body) ? 'image' : undefined;
}

function detailsOf(body: string): { message: string; code?: number } {
  const [parsed] = [tryParse(body)].flat();
  if (!isObject(parsed)) return { message: /<title>([^<]*)/i.exec(body)?.[1] ?? body.trim() };
  const error = isObject(parsed.error) ? parsed.error : parsed;
  const message = [error.message, error.error, error.detail].find((it) => typeof it === 'string');
  // OpenRouter's own message is only "Provider returned error".
  const upstream = isObject(error.metadata) ? error.metadata.raw : undefined;
  const code = Number(error.code);
  return {
    message: `${message ?? body}${typeof upstream === 'string' ? `: ${upstream}` : ''}`,
    code: code >= 400 && code < 600 ? code : undefined,
  };
}

function requestedWait(headers: ResponseHeaders, body: string): number | undefined {
  const after = String(headers['retry-after']);
  const waits = [
    Number(headers['retry-after-ms']),
    Number(after) * 1000,
    Date.parse(after) - Date.now(),
    Number(/"retryDelay":\s*"([\d.]+)s"/.exec(body)?.[1]) * 1000,
  ];
  const wait = waits.find(Number.isFinite);
  return wait === undefined ? undefined : Math.max(0, Math.ceil(wait));
}

/** Classifies anything that an attempt threw. The AI SDK wraps Tenon's errors, and has its own too. */
export function toFailure(error: unknown): Failure {
  const chain = causesOf(error);
  for (const link of chain) {
    if (link instanceof Failure) return link;
    if (link instanceof HttpError) {
      return new Failure(link.connected ? 'transient' : 'unreachable', link.message);
    }
  }
  const { name, statusCode, responseBody, responseHeaders, isRetryable } = Object(error);
  if (!(error instanceof Error)) return failureFrom(JSON.stringify(error) ?? '', statusCode);
  if (statusCode >= 300) {
    return failureFrom(responseBody || error.message, statusCode, responseHeaders);
  }
  const isGarbled = /^AI_(JSONParse|TypeValidation|InvalidResponseData)Error$/.test(name);
  const message = messageOf(isGarbled ? error : chain.at(-1));
  if (OVERFLOW.test(message)) return new Failure('overflow', message);
  return new Failure(isRetryable || isGarbled ? 'transient' : 'permanent', message);
}

function causesOf(error: unknown, depth = 5): unknown[] {
  const hasCause = error instanceof Error && error.cause !== undefined && depth > 0;
  return [error, ...(hasCause ? causesOf(error.cause, depth - 1) : [])];
}
