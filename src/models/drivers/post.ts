import { type HttpResponse, send } from '../../system/http.js';
import { readText } from '../../system/http-body.js';
import type { Endpoint } from '../driver.js';
import { failureFrom } from '../failure.js';

/** The most that one line or event of a reply may hold. */
export const LINE_CHARACTERS = 16_000_000;
export const ERROR_CHARACTERS = 64_000;

const CREDENTIALS = /^(authorization|x-api-key|x-goog-api-key)$/i;

interface Post {
  headers: Record<string, string>;
  body: string;
  /** The caller's deadlines abort this signal. The request has no timeout of its own. */
  signal?: AbortSignal;
}

/** Sends a request to a model. Throws a `Failure` if the status is not a success. */
export async function post(url: string, endpoint: Endpoint, request: Post): Promise<HttpResponse> {
  const own = Object.entries(request.headers).filter(([name]) => !CREDENTIALS.test(name));
  const response = await send(url, {
    ...request,
    method: 'POST',
    headers: { ...Object.fromEntries(own), ...endpoint.headers },
    env: endpoint.env,
    silenceMs: 0,
  });
  const { status, headers, body } = response;
  if (status >= 300) throw failureFrom(await readText(body, ERROR_CHARACTERS), status, headers);
  return response;
}
