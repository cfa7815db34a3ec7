// Requests to Hugging Face, or to the mirror in HF_ENDPOINT.
import { TenonError } from '../../core/errors.js';
import { HttpError, type HttpResponse, send } from '../../system/http.js';
import type { Environment, HubChoice } from './choice.js';

const MOST_REDIRECTS = 8;

interface HubRequest {
  choice: HubChoice;
  env: Environment;
  signal: AbortSignal;
  headers?: Record<string, string>;
}

export function hubUrl(env: Environment, path: string): URL {
  const root = (env.HF_ENDPOINT ?? 'https://huggingface.co').replace(/\/+$/, '');
  if (/^https?:\/\//i.test(root) && URL.canParse(root)) return new URL(`${root}/${path}`);
  throw new TenonError('usage', 'HF_ENDPOINT must be a URL that starts with http(s)://.');
}

/** A successful response, after any redirects. What may pass with time is an `HttpError`. */
export async function getFromHub(first: URL, request: HubRequest): Promise<HttpResponse> {
  const { choice, env, signal, headers } = request;
  let url = first;
  for (let redirects = 0; redirects <= MOST_REDIRECTS; redirects++) {
    // Files are served from other hosts, which must not see the token.
    const token = url.origin === hubUrl(env, '').origin && env.HF_TOKEN;
    const authorization = token && { authorization: `Bearer ${token}` };
    const response = await send(url, { env, signal, headers: { ...headers, ...authorization } });
    const { status } = response;
    if (status >= 200 && status < 300) return response;
    response.close();
    const { location } = response.headers;
    if (status >= 400 || !location) throw refusal(status, url, choice, env);
    url = new URL(location, url);
  }
  throw new Error(`${first.host} redirects in circles.`);
}

function refusal(status: number, { host }: URL, { repo }: HubChoice, env: Environment): Error {
  const problem = `${host} answered HTTP ${status} for ${repo}`;
  if (status === 408 || status === 429 || status >= 500)
    return new HttpError(problem, true, status);
  const access = env.HF_TOKEN
    ? 'that HF_TOKEN is valid and may read it'
    : 'set HF_TOKEN if it is private or gated';
  return new Error(`${problem}. Check the name, and ${access}.`);
}
