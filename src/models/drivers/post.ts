import { type HttpResponse, send } from '../../system/http.js';
import { readText } from '../../system/http-body.js';
import type { Endpoint, WireRequest } from '../driver.js';
import { failureFrom } from '../failure.js';

/** The most that one line or event of a reply may hold. */
export const LINE_CHARACTERS = 16_000_000;
export const ERROR_CHARACTERS = 64_000;

/** The headers in which a package describes itself, or puts a key that it found. */
const REPLACED = /^(authorization|x-(goog-)?api-key|openai-(organization|project)|user-agent)$/i;

/** Sends a request to a model. Throws a `Failure` if the status is not a success. */
export function post(
  url: string,
  endpoint: Endpoint,
  request: Omit<WireRequest, 'url'>,
): Promise<HttpResponse> {
  const headers = headersFor(request.headers, endpoint.headers);
  const prepared = withServedId({ ...request, url, headers }, endpoint);
  return endpoint.transport?.(prepared) ?? deliver(prepared, endpoint.env);
}

/** Sends a request exactly as it is. */
export async function deliver(
  { url, ...request }: WireRequest,
  env: Endpoint['env'],
): Promise<HttpResponse> {
  const response = await send(url, { ...request, method: 'POST', env, silenceMs: 0 });
  const { status, headers, body } = response;
  if (status >= 300) throw failureFrom(await readText(body, ERROR_CHARACTERS), status, headers);
  return response;
}

function headersFor(drivers: Endpoint['headers'], users: Endpoint['headers']): Endpoint['headers'] {
  const kept = Object.entries(drivers).filter(([name]) => !REPLACED.test(name));
  const betas = [drivers, users].flatMap(
    (headers) => headers['anthropic-beta']?.split(/, */) ?? [],
  );
  return {
    ...Object.fromEntries(kept),
    ...users,
    ...(betas.length > 0 && { 'anthropic-beta': [...new Set(betas)].join() }),
  };
}

/** A package is told the model that this one is like, since it chooses fields by the model's id. */
function withServedId(request: WireRequest, { like, modelId }: Endpoint): WireRequest {
  if (!like || like === modelId) return request;
  const fields = JSON.parse(request.body);
  if (fields.model) return { ...request, body: JSON.stringify({ ...fields, model: modelId }) };
  // Gemini's API names the model in the path.
  return { ...request, url: request.url.replace(`/models/${like}:`, () => `/models/${modelId}:`) };
}
