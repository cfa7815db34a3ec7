// Classifies a failed request by its status, error codes and message, to decide whether to retry.

import { messageOf } from '../core/errors.js';
import { isObject } from '../core/json.js';
import { HttpError } from '../system/http.js';
import { errorText } from './error-text.js';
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
  /** The whole error as the server sent it. It is for matching, and is never shown. */
  body?: string;
  /** The HTTP status, if the server gave one. */
  status?: number;
  /** The server says that it is busy or down, so minutes of waiting may help. */
  isOutage?: boolean;
  /** The connection could not be made, or broke. */
  isNetwork?: boolean;
  /** An optional field that the server refused, and that the driver leaves out from here on. */
  dropped?: string;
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
  '(spend_limit|usage_limit|budget)_(exceeded|reached)',
  'billing_error|usage_not_included',
  'too many tokens per day',
  '"quotaId":\\s*"\\w*PerDay',
);
const OVERFLOW = anyOf(
  'context_length_exceeded',
  'exceed_context_size',
  'request_too_large',
  'prompt (is )?too long',
  'maximum (context|prompt) length',
  'exceeds? (the )?(available )?context',
  'exceeds the maximum number of tokens',
  'greater than the context length',
  'longer than the (maximum model|model.?.?s context) length',
  'input is too long',
  'exceeded model token limit',
  'context window (exceeds limit|exceeded)',
  'range of input length should be',
  'prompt exceeds max length',
  'reduce the length of the messages',
);
const SIGNATURE = anyOf(
  '(thinking|thought).{0,40}signature',
  'signature.{0,40}(thinking|thought)',
  'bound to a different conversation',
  'thinking.{0,80}cannot be modified',
  'encrypted.content',
  'items are not persisted',
  'without a corresponding .?web_search_tool_result',
);
/** A request that is larger than a whole minute's allowance will never pass, however long it waits. */
const ABOVE_RATE_LIMIT = /request too large.{0,200}per min/i;
const POLICY = /"(\w+_policy(_violation)?|content_filter|invalid_prompt)"/;
const IMAGE = /image|multi-?modal|\bvision\b/i;
const BAD_KEY = /authentication_error|invalid_api_key|API_KEY_INVALID/;
/** These codes come inside a stream, or from a gateway that answers 5xx to whatever goes wrong. */
const BAD_REQUEST = anyOf(
  'invalid_(request|argument)|permission_error|BadRequestError',
  'not_found_error|model_not_found',
  '"code":\\s*"(invalid|unsupported|image)_',
);
const BUSY = anyOf(
  'overload|capacity|busy|unavailable|rate.?limit|slow.down|exhausted|time.?out|try again',
  'internal|server.error|api_error',
);
/** The model returns no encrypted reasoning, which says nothing against what was sent back. */
const NO_ENCRYPTED_REASONING = /encrypted.content.{0,20}not supported/i;

/** Classifies an error body. An error that arrives inside a stream has no `status`. */
export function failureFrom(body: string, status?: number, headers: ResponseHeaders = {}): Failure {
  const message = errorText(body);
  const code = statusIn(body);
  let kind = kindOf(body, status ?? code);
  const shouldRetry = headers['x-should-retry'];
  if (shouldRetry === 'true' && kind === 'permanent') kind = 'transient';
  if (shouldRetry === 'false' && kind === 'transient') kind = 'permanent';
  const said = headers.location ? `redirected to ${headers.location}` : message;
  const text = [status && `HTTP ${status}`, said].filter(Boolean).join(', ');
  const rejected = rejectedIn(body, kind, status ?? code);
  const waitMs = requestedWait(headers, body);
  return new Failure(kind, text || 'an error without a message', {
    waitMs,
    rejected,
    body,
    status: status ?? code,
    isOutage: kind === 'transient' && reportsOutage(body, status ?? code),
  });
}

function reportsOutage(body: string, status: number | undefined): boolean {
  if (status === undefined) return BUSY.test(body);
  // OpenAI-compatible servers give a rate limit the type `invalid_request_error` too.
  return status === 429 || (status !== 501 && !BAD_REQUEST.test(body));
}

function kindOf(body: string, status: number | undefined): FailureKind {
  if (status === 402 || EXHAUSTED.test(body)) return 'quota';
  if (POLICY.test(body)) return 'permanent';
  if (ABOVE_RATE_LIMIT.test(body)) return 'overflow';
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
  if (!isRefusal || POLICY.test(body) || NO_ENCRYPTED_REASONING.test(body)) return undefined;
  if (SIGNATURE.test(body)) return 'signature';
  return IMAGE.test(body) ? 'image' : undefined;
}

/** An error inside a stream may name the status that it would have had. */
function statusIn(body: string): number | undefined {
  const [parsed] = [tryParse(body)].flat();
  if (!isObject(parsed)) return undefined;
  const code = Number((isObject(parsed.error) ? parsed.error : parsed).code);
  return code >= 400 && code < 600 ? code : undefined;
}

function requestedWait(headers: ResponseHeaders, body: string): number | undefined {
  const after = String(headers['retry-after']);
  const waits = [
    Number(headers['retry-after-ms']),
    Number(after) * 1000,
    Date.parse(after) - Date.now(),
    Number(/"retryDelay":\s*"([\d.]+)s"/.exec(body)?.[1]) * 1000,
    waitInMessage(body),
  ];
  const wait = waits.find(Number.isFinite);
  return wait === undefined ? undefined : Math.max(0, Math.ceil(wait));
}

const UNIT_MS: Record<string, number> = { ms: 1, mil: 1, s: 1000, m: 60_000, h: 3_600_000 };
const DURATION = /([\d.]{1,12}) ?(ms|mil|[smh])[a-z]* ?/g;

/** Reads "try again in 1m4.5s" or "retry after 20 seconds". Without a wait, it returns NaN. */
function waitInMessage(body: string): number {
  const phrase = new RegExp(`(?:try again|retry) (?:in|after) (?:${DURATION.source}){1,3}`);
  const [wait] = phrase.exec(body.toLowerCase()) ?? [];
  if (!wait) return Number.NaN;
  return [...wait.matchAll(DURATION)].reduce(
    (sum, [, count, unit = '']) => sum + Number(count) * (UNIT_MS[unit] ?? 0),
    0,
  );
}

/** Classifies anything that an attempt threw. The AI SDK wraps Tenon's errors, and has its own too. */
export function toFailure(error: unknown): Failure {
  const chain = causesOf(error);
  for (const link of chain) {
    if (link instanceof Failure) return link;
    if (link instanceof HttpError) {
      const kind = link.connected ? 'transient' : 'unreachable';
      return new Failure(kind, link.message, { isNetwork: true });
    }
  }
  const { name, statusCode, responseBody, responseHeaders, isRetryable, data } = Object(error);
  // OpenAI's package makes up a status for a `response.failed` event.
  if (data?.type === 'response.failed') return failureFrom(JSON.stringify(data.response.error));
  if (!(error instanceof Error)) return failureFrom(JSON.stringify(error) ?? '', statusCode);
  if (statusCode >= 300) {
    return failureFrom(responseBody || error.message, statusCode, responseHeaders);
  }
  if (/^AI_(JSONParse|TypeValidation|InvalidResponseData)Error$/.test(name)) {
    return new Failure('transient', "the reply was not in the provider's format");
  }
  const message = errorText(messageOf(chain.at(-1)));
  if (OVERFLOW.test(message)) return new Failure('overflow', message);
  return new Failure(isRetryable ? 'transient' : 'permanent', message);
}

function causesOf(error: unknown, depth = 5): unknown[] {
  const hasCause = error instanceof Error && error.cause !== undefined && depth > 0;
  return [error, ...(hasCause ? causesOf(error.cause, depth - 1) : [])];
}
