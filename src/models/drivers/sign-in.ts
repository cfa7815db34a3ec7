// Sends requests with a cloud account's credentials, which expire and must be renewed.
import { abortable, withDeadline } from '../../core/abort.js';
import { messageOf } from '../../core/errors.js';
import type { Endpoint, Transport, WireRequest } from '../driver.js';
import { errorText } from '../error-text.js';
import { Failure, toFailure } from '../failure.js';
import { deliver } from './post.js';

/** A program that supplies credentials may wait for a fingerprint or a hardware key. */
const SIGN_IN_MS = 120_000;
const NETWORK = /cannot reach|lost the connection|ECONN|ETIMEDOUT|ENOTFOUND|EAI_AGAIN/;
/** AWS answers 403 both to bad credentials and to a lack of permission. */
const REFUSED = /security token|signature|token has expired|api key|missing authentication/i;

/** Returns the request with its credentials. The cloud's library renews them as they expire. */
export type Authorize = (request: WireRequest) => Promise<WireRequest>;

/**
 * `signIn` is called again when credentials that once worked are refused, since the user may have
 * signed in anew in another terminal. An endpoint with a key does without it.
 */
export function withSignIn(endpoint: Endpoint, signIn: () => Promise<Authorize>): Transport {
  let session: Promise<Authorize> | undefined;

  async function authorized(request: WireRequest): Promise<WireRequest> {
    session ??= signIn();
    const work = session.then((authorize) => authorize(request));
    const deadline = { ms: SIGN_IN_MS, reason: 'it took too long', signal: request.signal };
    try {
      return await withDeadline(deadline, (signal) => abortable(work, signal));
    } catch (error) {
      session = undefined;
      throw signInFailure(error);
    }
  }

  return async function transport(request) {
    const isRenewable = session !== undefined;
    const sent = endpoint.signsIn ? await authorized(request) : request;
    try {
      return await deliver(sent, endpoint.env);
    } catch (error) {
      const failure = refusalOf(toFailure(error), sent);
      if (failure.kind !== 'key') throw failure;
      session = undefined;
      if (isRenewable) return transport(request);
      throw failure;
    }
  };
}

function signInFailure(error: unknown): Failure {
  if (error instanceof Failure) return error;
  const { status, statusCode, $metadata } = Object(error);
  // A parser's message quotes the file, which holds a key.
  const said = messageOf(error).replace(/Unexpected token.*is not valid JSON/s, 'it is not JSON');
  const [, description = errorText(said)] = /"error_description":"([^"]+)/.exec(said) ?? [];
  const message = `could not sign in: ${description.replace(/\s+/g, ' ')}`;
  if (NETWORK.test(said)) return new Failure('unreachable', message, { isNetwork: true });
  const isOutage = (status ?? statusCode ?? $metadata?.httpStatusCode) >= 500;
  return new Failure(isOutage ? 'transient' : 'key', message, { isOutage });
}

/** AWS quotes the request's headers when it refuses a signature. */
function refusalOf({ kind, message, hints }: Failure, { headers }: WireRequest): Failure {
  const tokens = [headers['x-amz-security-token'], headers.authorization?.split(' ').at(-1)];
  const redacted = tokens.reduce<string>(
    (text, token) => (token && token.length >= 8 ? text.replaceAll(token, '[key]') : text),
    message,
  );
  const isRefused = hints.status === 403 && REFUSED.test(message);
  return new Failure(isRefused ? 'key' : kind, redacted, hints);
}
